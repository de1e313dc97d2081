package gpu

import (
	"fmt"
	"reflect"

	"github.com/ebitengine/purego"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

// Call is a function of the vendor's library that returns an error code.
type Call struct {
	Name    string
	Address uintptr
}

// Do calls the function. No vendor call keeps a Go pointer after it returns.
//
//go:uintptrescapes
func (c Call) Do(args ...uintptr) driver.Code {
	code, _, _ := purego.SyscallN(c.Address, args...)
	return driver.Code(int32(code))
}

// Calls are the vendor functions that take the same arguments in CUDA's driver API and in HIP.
type Calls struct {
	Init        Call `nvidia:"cuInit" amd:"hipInit"`
	DeviceCount Call `nvidia:"cuDeviceGetCount" amd:"hipGetDeviceCount"`

	Alloc         Call `nvidia:"cuMemAlloc_v2" amd:"hipMalloc"`
	Free          Call `nvidia:"cuMemFree_v2" amd:"hipFree"`
	Register      Call `nvidia:"cuMemHostRegister_v2" amd:"hipHostRegister"`
	Unregister    Call `nvidia:"cuMemHostUnregister" amd:"hipHostUnregister"`
	DevicePointer Call `nvidia:"cuMemHostGetDevicePointer_v2" amd:"hipHostGetDevicePointer"`
	Upload        Call `nvidia:"cuMemcpyHtoDAsync_v2" amd:"hipMemcpyHtoDAsync"`
	Download      Call `nvidia:"cuMemcpyDtoHAsync_v2" amd:"hipMemcpyDtoHAsync"`
	Fill          Call `nvidia:"cuMemsetD8Async" amd:"hipMemsetD8Async"`

	Granularity Call `nvidia:"cuMemGetAllocationGranularity" amd:"hipMemGetAllocationGranularity"`
	Reserve     Call `nvidia:"cuMemAddressReserve" amd:"hipMemAddressReserve"`
	Unreserve   Call `nvidia:"cuMemAddressFree" amd:"hipMemAddressFree"`
	Create      Call `nvidia:"cuMemCreate" amd:"hipMemCreate"`
	Release     Call `nvidia:"cuMemRelease" amd:"hipMemRelease"`
	Map         Call `nvidia:"cuMemMap" amd:"hipMemMap"`
	Unmap       Call `nvidia:"cuMemUnmap" amd:"hipMemUnmap"`
	SetAccess   Call `nvidia:"cuMemSetAccess" amd:"hipMemSetAccess"`

	NewStream     Call `nvidia:"cuStreamCreate" amd:"hipStreamCreateWithFlags"`
	DestroyStream Call `nvidia:"cuStreamDestroy_v2" amd:"hipStreamDestroy"`
	WaitStream    Call `nvidia:"cuStreamSynchronize" amd:"hipStreamSynchronize"`
	QueryStream   Call `nvidia:"cuStreamQuery" amd:"hipStreamQuery"`
	After         Call `nvidia:"cuStreamWaitEvent" amd:"hipStreamWaitEvent"`
	WriteValue    Call `nvidia:"cuStreamWriteValue32_v2" amd:"hipStreamWriteValue32"`

	NewEvent     Call `nvidia:"cuEventCreate" amd:"hipEventCreateWithFlags"`
	DestroyEvent Call `nvidia:"cuEventDestroy_v2" amd:"hipEventDestroy"`
	Record       Call `nvidia:"cuEventRecord" amd:"hipEventRecord"`
	WaitEvent    Call `nvidia:"cuEventSynchronize" amd:"hipEventSynchronize"`
	QueryEvent   Call `nvidia:"cuEventQuery" amd:"hipEventQuery"`
	Elapsed      Call `nvidia:"cuEventElapsedTime" amd:"hipEventElapsedTime"`

	Load        Call `nvidia:"cuModuleLoadData" amd:"hipModuleLoadData"`
	Unload      Call `nvidia:"cuModuleUnload" amd:"hipModuleUnload"`
	Function    Call `nvidia:"cuModuleGetFunction" amd:"hipModuleGetFunction"`
	Global      Call `nvidia:"cuModuleGetGlobal_v2" amd:"hipModuleGetGlobal"`
	Attribute   Call `nvidia:"cuFuncGetAttribute" amd:"hipFuncGetAttribute"`
	Occupancy   Call `nvidia:"cuOccupancyMaxActiveBlocksPerMultiprocessor" amd:"hipModuleOccupancyMaxActiveBlocksPerMultiprocessor"`
	Launch      Call `nvidia:"cuLaunchKernel" amd:"hipModuleLaunchKernel"`
	Cooperative Call `nvidia:"cuLaunchCooperativeKernel" amd:"hipModuleLaunchCooperativeKernel"`

	// Only checked kernels need this.
	AddressRange Call `nvidia:"cuMemGetAddressRange_v2"`

	// Only a [GraphVendor] has these.
	NewGraph     Call `nvidia:"cuGraphCreate"`
	DestroyGraph Call `nvidia:"cuGraphDestroy"`
	AddNode      Call `nvidia:"cuGraphAddKernelNode_v2"`
	Instantiate  Call `nvidia:"cuGraphInstantiateWithFlags"`
	SetNode      Call `nvidia:"cuGraphExecKernelNodeSetParams_v2"`
	LaunchGraph  Call `nvidia:"cuGraphLaunch"`
	DestroyExec  Call `nvidia:"cuGraphExecDestroy"`
}

// Bind fills each Call in the struct that table points to, embedded structs
// included, with the symbol that its tag for that back end names.
func Bind(library *dl.Library, backend driver.Backend, table any) error {
	value := reflect.ValueOf(table).Elem()
	for _, field := range reflect.VisibleFields(value.Type()) {
		name := field.Tag.Get(string(backend))
		if name == "" {
			continue
		}
		address, err := library.Symbol(name)
		if err != nil {
			return fmt.Errorf("the driver is too old: %w", err)
		}
		value.FieldByIndex(field.Index).Set(reflect.ValueOf(Call{name, address}))
	}
	return nil
}
