package gpu

import (
	"reflect"
	"testing"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/gpu/abitest"
)

func TestSharedCallsTakeTheSameArguments(t *testing.T) {
	claims := abitest.New(t).WithCUDA().WithHIP()
	claims.Declare(`
		#include <type_traits>
		template <class T> constexpr bool word = std::is_integral_v<T> || std::is_enum_v<T> || std::is_pointer_v<T>;
		template <class... A, class... B> constexpr bool alike(CUresult (*)(A...), hipError_t (*)(B...)) {
			return ((word<A> && word<B> && sizeof(A) == sizeof(B)) && ...);
		}`)
	for field := range reflect.TypeFor[Calls]().Fields() {
		if hip := field.Tag.Get("amd"); hip != "" {
			claims.Hold("alike(%s, %s)", field.Tag.Get("nvidia"), hip)
		}
	}
}

func TestSharedStructsAndConstants(t *testing.T) {
	shared := []struct {
		value     int
		cuda, hip string
	}{
		{AllocationPinned, "CU_MEM_ALLOCATION_TYPE_PINNED", "hipMemAllocationTypePinned"},
		{LocationDevice, "CU_MEM_LOCATION_TYPE_DEVICE", "hipMemLocationTypeDevice"},
		{AccessReadWrite, "CU_MEM_ACCESS_FLAGS_PROT_READWRITE", "hipMemAccessFlagsProtReadWrite"},
		{RegisterMapped, "CU_MEMHOSTREGISTER_DEVICEMAP", "hipHostRegisterMapped"},
		{StreamNonBlocking, "CU_STREAM_NON_BLOCKING", "hipStreamNonBlocking"},
		{AttributeMaxThreads, "CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK", "HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK"},
		{AttributeLocalBytes, "CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES", "HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES"},
		{AttributeRegisters, "CU_FUNC_ATTRIBUTE_NUM_REGS", "HIP_FUNC_ATTRIBUTE_NUM_REGS"},
		{AttributeStaticShared, "CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES", "HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES"},
		{int(driver.InvalidValue), "CUDA_ERROR_INVALID_VALUE", "hipErrorInvalidValue"},
		{int(driver.OutOfMemory), "CUDA_ERROR_OUT_OF_MEMORY", "hipErrorOutOfMemory"},
		{int(driver.InvalidDevice), "CUDA_ERROR_INVALID_DEVICE", "hipErrorInvalidDevice"},
		{int(driver.InvalidImage), "CUDA_ERROR_INVALID_IMAGE", "hipErrorInvalidImage"},
		{int(driver.NoBinaryForDevice), "CUDA_ERROR_NO_BINARY_FOR_GPU", "hipErrorNoBinaryForGpu"},
		{int(driver.FileNotFound), "CUDA_ERROR_FILE_NOT_FOUND", "hipErrorFileNotFound"},
		{int(driver.InvalidHandle), "CUDA_ERROR_INVALID_HANDLE", "hipErrorInvalidHandle"},
		{int(driver.NotFound), "CUDA_ERROR_NOT_FOUND", "hipErrorNotFound"},
		{int(driver.NotReady), "CUDA_ERROR_NOT_READY", "hipErrorNotReady"},
		{int(driver.CooperativeTooLarge), "CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE", "hipErrorCooperativeLaunchTooLarge"},
		{int(driver.NotSupported), "CUDA_ERROR_NOT_SUPPORTED", "hipErrorNotSupported"},
		{int(driver.Unknown), "CUDA_ERROR_UNKNOWN", "hipErrorUnknown"},
		{codeOf(driver.OutOfBounds), "CUDA_ERROR_ILLEGAL_ADDRESS", "hipErrorIllegalAddress"},
		{codeOf(driver.Timeout), "CUDA_ERROR_LAUNCH_TIMEOUT", "hipErrorLaunchTimeOut"},
		{codeOf(driver.DeviceAssert), "CUDA_ERROR_ASSERT", "hipErrorAssert"},
	}
	layouts := func(claims *abitest.Claims, prefix, handleTypes string) {
		claims.SameLayout(Location{}, prefix+"Location", map[string]string{"Type": "type", "ID": "id"})
		claims.SameLayout(AllocationProperties{}, prefix+"AllocationProp", map[string]string{"Type": "type", "HandleTypes": handleTypes, "Location": "location"})
		claims.SameLayout(AccessDescription{}, prefix+"AccessDesc", map[string]string{"Location": "location", "Flags": "flags"})
	}
	t.Run("CUDA", func(t *testing.T) {
		claims := abitest.New(t).WithCUDA()
		layouts(claims, "CUmem", "requestedHandleTypes")
		for _, constant := range shared {
			claims.Hold("%s == %d", constant.cuda, constant.value)
		}
	})
	t.Run("HIP", func(t *testing.T) {
		claims := abitest.New(t).WithHIP()
		layouts(claims, "hipMem", "requestedHandleType")
		for _, constant := range shared {
			claims.Hold("%s == %d", constant.hip, constant.value)
		}
		claims.Hold("hipErrorInvalidConfiguration == %d", int(driver.InvalidConfiguration))
	})
}

// codeOf is the lowest code that stands for a kind of fault.
func codeOf(want driver.FaultKind) int {
	for code := range driver.Unknown {
		if kind, isFault := FaultKind(code); isFault && kind == want {
			return int(code)
		}
	}
	return -1
}
