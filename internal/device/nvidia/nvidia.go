// Package nvidia binds CUDA's driver API, versions 12 and 13, for package gpu.
package nvidia

import (
	"errors"
	"fmt"
	"structs"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/gpu"
	"github.com/hiploader/hiploader/internal/sys/dl"
	"github.com/hiploader/hiploader/internal/sys/toolkit"
)

const remedy = "install NVIDIA's driver, 525 or later, and see that nvidia-smi works; or use --backend cpu"

type vendor struct {
	gpu.Calls
	Device          gpu.Call `nvidia:"cuDeviceGet"`
	DeviceName      gpu.Call `nvidia:"cuDeviceGetName"`
	DeviceMemory    gpu.Call `nvidia:"cuDeviceTotalMem_v2"`
	DeviceAttribute gpu.Call `nvidia:"cuDeviceGetAttribute"`
	RetainContext   gpu.Call `nvidia:"cuDevicePrimaryCtxRetain"`
	ReleaseContext  gpu.Call `nvidia:"cuDevicePrimaryCtxRelease_v2"`
	SetContext      gpu.Call `nvidia:"cuCtxSetCurrent"`
	CopyAsync       gpu.Call `nvidia:"cuMemcpyAsync"`
	SetAttribute    gpu.Call `nvidia:"cuFuncSetAttribute"`
	LoadWithOptions gpu.Call `nvidia:"cuModuleLoadDataEx"`
	DriverVersion   gpu.Call `nvidia:"cuDriverGetVersion"`
	ErrorName       gpu.Call `nvidia:"cuGetErrorName"`
	ErrorString     gpu.Call `nvidia:"cuGetErrorString"`
}

const soname = "libcuda.so.1"

// Installed reports whether the system loader would find the driver. It loads nothing.
func Installed() bool { return toolkit.SystemLibrary(soname) != "" }

// Load opens and initialises the driver, once.
var Load = sync.OnceValues(func() (gpu.Vendor, error) {
	v, err := bind(soname)
	if err != nil {
		return nil, &driver.UnavailableError{Reason: "no usable NVIDIA driver: " + err.Error(), Remedy: remedy}
	}
	return v, gpu.Start(v, "NVIDIA", remedy)
})

func bind(path string) (*vendor, error) {
	library, err := dl.Open(path, dl.Lazy)
	if err != nil {
		return nil, err
	}
	v := &vendor{}
	return v, gpu.Bind(library, driver.NVIDIA, v)
}

//go:uintptrescapes
func (v *vendor) do(call gpu.Call, args ...uintptr) error {
	return gpu.Check(v, call, call.Do(args...))
}

func (v *vendor) Shared() *gpu.Calls { return &v.Calls }
func (v *vendor) Select() gpu.Call   { return v.SetContext }

func (v *vendor) FenceBytes(_, granularity int) int { return granularity }

func (v *vendor) Explain(code driver.Code) string {
	var name, meaning uintptr
	// Both leave their result null for a code that they do not know.
	_ = v.ErrorName.Do(uintptr(code), uintptr(unsafe.Pointer(&name)))
	_ = v.ErrorString.Do(uintptr(code), uintptr(unsafe.Pointer(&meaning)))
	if name == 0 {
		return fmt.Sprintf("CUDA error %d", int(code))
	}
	return fmt.Sprintf("%s (%s, %d)", dl.GoString(meaning), dl.GoString(name), int(code))
}

// The numbers of CUdevice_attribute and CUfunction_attribute.
const (
	attributeMaxThreads      = 1
	attributeMaxBlockX       = 2 // Y and Z follow
	attributeMaxGridX        = 5 // likewise
	attributeWarpSize        = 10
	attributeMultiprocessors = 16
	attributeComputeMode     = 20
	attributeCacheBytes      = 38
	attributeMajor           = 75
	attributeMinor           = 76
	attributeCooperative     = 95
	attributeMaxSharedOptIn  = 97

	functionMaxDynamicShared = 8
)

// exclusiveProcess is the CUcomputemode in which one process at a time may have a context.
const exclusiveProcess = 3

func (v *vendor) device(ordinal int) (uintptr, error) {
	var device int32
	err := v.do(v.Device, uintptr(unsafe.Pointer(&device)), uintptr(ordinal))
	return uintptr(device), err
}

func (v *vendor) Describe(ordinal int) (driver.Info, error) {
	device, err := v.device(ordinal)
	attribute := func(number uintptr) int {
		var value int32
		if err == nil {
			err = v.do(v.DeviceAttribute, uintptr(unsafe.Pointer(&value)), number, device)
		}
		return int(value)
	}
	extent := func(x uintptr) driver.Dim3 {
		return driver.Dim3{X: uint32(attribute(x)), Y: uint32(attribute(x + 1)), Z: uint32(attribute(x + 2))}
	}
	info := driver.Info{
		Target: driver.Target{
			Backend:  driver.NVIDIA,
			Arch:     fmt.Sprintf("sm_%d%d", attribute(attributeMajor), attribute(attributeMinor)),
			WarpSize: attribute(attributeWarpSize),
		},
		Ordinal:         ordinal,
		Multiprocessors: attribute(attributeMultiprocessors),
		MaxThreads:      attribute(attributeMaxThreads),
		MaxBlock:        extent(attributeMaxBlockX),
		MaxGrid:         extent(attributeMaxGridX),
		MaxShared:       attribute(attributeMaxSharedOptIn),
		Cooperative:     attribute(attributeCooperative) != 0,
		CacheBytes:      attribute(attributeCacheBytes),
		Exclusive:       attribute(attributeComputeMode) == exclusiveProcess,
	}
	var name [256]byte
	var version int32
	err = errors.Join(err,
		v.do(v.DriverVersion, uintptr(unsafe.Pointer(&version))),
		v.do(v.DeviceName, uintptr(unsafe.Pointer(&name)), uintptr(len(name)), device),
		v.do(v.DeviceMemory, uintptr(unsafe.Pointer(&info.MemoryBytes)), device))
	info.Name = unix.ByteSliceToString(name[:])
	info.Runtime = fmt.Sprintf("CUDA %d.%d", version/1000, version%1000/10)
	return info, err
}

// Retain takes the primary context, which libraries built by nvcc use too.
func (v *vendor) Retain(ordinal int) (context uintptr, err error) {
	device, err := v.device(ordinal)
	if err == nil {
		err = v.do(v.RetainContext, uintptr(unsafe.Pointer(&context)), device)
	}
	return context, err
}

func (v *vendor) Release(ordinal int) error {
	device, err := v.device(ordinal)
	if err != nil {
		return err
	}
	return v.do(v.ReleaseContext, device)
}

func (v *vendor) Copy(dst, src driver.Ptr, bytes int, s driver.Stream) error {
	return v.do(v.CopyAsync, uintptr(dst), uintptr(src), uintptr(bytes), uintptr(s))
}

func (v *vendor) AllowShared(function uintptr, bytes int) error {
	return v.do(v.SetAttribute, function, functionMaxDynamicShared, uintptr(bytes))
}

// kernelNode is CUDA_KERNEL_NODE_PARAMS_v2.
type kernelNode struct {
	_                      structs.HostLayout
	function               uintptr
	grid, block            driver.Dim3
	sharedBytes            uint32
	params                 uintptr
	extra, kernel, context uintptr
}

var _ gpu.GraphVendor = (*vendor)(nil)

func (v *vendor) PutNode(node *gpu.Node, l *driver.Launch, params unsafe.Pointer) {
	*(*kernelNode)(unsafe.Pointer(node)) = kernelNode{
		function: uintptr(l.Function.Handle), grid: l.Grid, block: l.Block, sharedBytes: l.SharedBytes, params: uintptr(params),
	}
}
