// Package amd binds HIP's runtime, from ROCm 6 and 7, for package gpu. It has
// been checked against AMD's libraries and headers, but not on AMD hardware.
package amd

import (
	"fmt"
	"structs"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/gpu"
	"github.com/hiploader/hiploader/internal/sys/dl"
	"github.com/hiploader/hiploader/internal/sys/toolkit"
)

const remedy = "install ROCm 6 or 7 (or set ROCM_PATH), and see that rocminfo lists the GPU; or use --backend cpu"

type vendor struct {
	gpu.Calls
	Properties  gpu.Call `amd:"hipGetDevicePropertiesR0600"`
	SetDevice   gpu.Call `amd:"hipSetDevice"`
	CopyAsync   gpu.Call `amd:"hipMemcpyAsync"`
	ErrorName   gpu.Call `amd:"hipGetErrorName"`
	ErrorString gpu.Call `amd:"hipGetErrorString"`
}

// Load opens and initialises the runtime, once.
var Load = sync.OnceValues(func() (gpu.Vendor, error) {
	v, err := bind()
	if err != nil {
		return nil, err
	}
	return v, gpu.Start(v, "AMD", remedy)
})

func bind() (*vendor, error) {
	rocm, err := toolkit.ROCm()
	if err != nil {
		return nil, err
	}
	path, err := rocm.Library("libamdhip64.so.7", "libamdhip64.so.6")
	if err != nil {
		return nil, err
	}
	v := &vendor{}
	library, err := dl.Open(path, dl.Lazy)
	if err == nil {
		err = gpu.Bind(library, driver.AMD, v)
	}
	if err != nil {
		return nil, &driver.UnavailableError{Reason: "no usable HIP runtime: " + err.Error(), Remedy: remedy}
	}
	return v, nil
}

func (v *vendor) Shared() *gpu.Calls { return &v.Calls }

// HIP has no contexts to manage: a thread selects a device by its number.

func (v *vendor) Select() gpu.Call                    { return v.SetDevice }
func (v *vendor) Retain(ordinal int) (uintptr, error) { return uintptr(ordinal), nil }
func (v *vendor) Release(int) error                   { return nil }

// ExplainLoad has nothing to add: the runtime compiles nothing as it loads.
func (v *vendor) ExplainLoad([]byte, driver.Code) string { return "" }

// AllowShared has nothing to do: every kernel may use all shared memory.
func (v *vendor) AllowShared(uintptr, int) error { return nil }

func (v *vendor) Explain(code driver.Code) string {
	name, _, _ := purego.SyscallN(v.ErrorName.Address, uintptr(code))
	meaning, _, _ := purego.SyscallN(v.ErrorString.Address, uintptr(code))
	return fmt.Sprintf("%s (%s, %d)", dl.GoString(meaning), dl.GoString(name), int(code))
}

// properties is hipDeviceProp_tR0600, with the fields that are not needed blanked.
type properties struct {
	_               structs.HostLayout
	name            [256]byte
	_               [32]byte
	memoryBytes     int64
	maxShared       int64
	_               int32
	warpSize        int32
	_               int64
	maxThreads      int32
	maxBlock        driver.Dim3
	maxGrid         driver.Dim3
	_               [40]byte
	multiprocessors int32
	_               [296]byte
	cooperative     int32
	_               [468]byte
	arch            [256]byte
	_               [56]byte
}

func (v *vendor) Describe(ordinal int) (driver.Info, error) {
	var p properties
	err := gpu.Check(v, v.Properties, v.Properties.Do(uintptr(unsafe.Pointer(&p)), uintptr(ordinal)))
	return driver.Info{
		Target:          driver.Target{Backend: driver.AMD, Arch: unix.ByteSliceToString(p.arch[:]), WarpSize: int(p.warpSize)},
		Name:            unix.ByteSliceToString(p.name[:]),
		Ordinal:         ordinal,
		MemoryBytes:     p.memoryBytes,
		Multiprocessors: int(p.multiprocessors),
		MaxThreads:      int(p.maxThreads),
		MaxBlock:        p.maxBlock,
		MaxGrid:         p.maxGrid,
		MaxShared:       int(p.maxShared),
		Cooperative:     p.cooperative != 0,
	}, err
}

// copyDefault is hipMemcpyDefault.
const copyDefault = 4

func (v *vendor) Copy(dst, src driver.Ptr, bytes int, s driver.Stream) error {
	return gpu.Check(v, v.CopyAsync, v.CopyAsync.Do(uintptr(dst), uintptr(src), uintptr(bytes), copyDefault, uintptr(s)))
}

// kernelNode is hipKernelNodeParams.
type kernelNode struct {
	_           structs.HostLayout
	block       driver.Dim3
	extra       uintptr
	function    uintptr
	grid        driver.Dim3
	params      uintptr
	sharedBytes uint32
}

func (v *vendor) PutNode(node *gpu.Node, l *driver.Launch, params unsafe.Pointer) {
	*(*kernelNode)(unsafe.Pointer(node)) = kernelNode{
		function: uintptr(l.Function.Handle), grid: l.Grid, block: l.Block, sharedBytes: l.SharedBytes, params: uintptr(params),
	}
}
