package nvidia

import (
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/internal/device/gpu"
	"github.com/hiploader/hiploader/internal/device/gpu/abitest"
	"github.com/hiploader/hiploader/internal/sys/toolkit"
	"github.com/hiploader/hiploader/internal/sys/toolkit/toolkittest"
)

// The toolkit's stub of the driver has all of its symbols, and needs no GPU.
func TestEverySymbolResolves(t *testing.T) {
	cuda, err := toolkit.CUDA()
	toolkittest.Need(t, err)
	path, err := cuda.Library("stubs/libcuda.so", "libcuda.so.1")
	toolkittest.Need(t, err)
	_, err = bind(path)
	require.NoError(t, err)
}

func TestLayoutsAndConstants(t *testing.T) {
	claims := abitest.New(t).WithCUDA()
	claims.SameLayout(kernelNode{}, "CUDA_KERNEL_NODE_PARAMS_v2", map[string]string{
		"function": "func", "grid": "gridDimX..gridDimZ", "block": "blockDimX..blockDimZ", "sharedBytes": "sharedMemBytes",
		"params": "kernelParams", "extra": "extra", "kernel": "kern", "context": "ctx",
	})
	claims.Hold("sizeof(CUDA_KERNEL_NODE_PARAMS_v2) <= %d", unsafe.Sizeof(gpu.Node{}))
	claims.Equal(map[string]int{
		"CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK":             attributeMaxThreads,
		"CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X":                   attributeMaxBlockX,
		"CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z":                   attributeMaxBlockX + 2,
		"CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X":                    attributeMaxGridX,
		"CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z":                    attributeMaxGridX + 2,
		"CU_DEVICE_ATTRIBUTE_WARP_SIZE":                         attributeWarpSize,
		"CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT":              attributeMultiprocessors,
		"CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE":                     attributeCacheBytes,
		"CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR":          attributeMajor,
		"CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR":          attributeMinor,
		"CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH":                attributeCooperative,
		"CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN": attributeMaxSharedOptIn,
		"CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES":       functionMaxDynamicShared,
		"CU_DEVICE_ATTRIBUTE_COMPUTE_MODE":                      attributeComputeMode,
		"CU_COMPUTEMODE_EXCLUSIVE_PROCESS":                      exclusiveProcess,
		"CUDA_ERROR_INVALID_PTX":                                invalidPTX,
		"CUDA_ERROR_UNSUPPORTED_PTX_VERSION":                    unsupportedPTXVersion,
		"CU_JIT_ERROR_LOG_BUFFER":                               jitErrorLog,
		"CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES":                    jitErrorLogBytes,
	})
}
