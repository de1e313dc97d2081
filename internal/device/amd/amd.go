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

// vendor is no gpu.GraphVendor. Each rewrite of a node takes memory for its arguments
// that HIP frees only with the graph, so a long run of launches would exhaust it.
type vendor struct {
	gpu.Calls
	Properties      gpu.Call `amd:"hipGetDevicePropertiesR0600"`
	DeviceAttribute gpu.Call `amd:"hipDeviceGetAttribute"`
	Version         gpu.Call `amd:"hipRuntimeGetVersion"`
	SetDevice       gpu.Call `amd:"hipSetDevice"`
	CopyAsync       gpu.Call `amd:"hipMemcpyAsync"`
	ErrorName       gpu.Call `amd:"hipGetErrorName"`
	ErrorString     gpu.Call `amd:"hipGetErrorString"`
}

// Load opens and initialises the runtime, once.
var Load = sync.OnceValues(func() (gpu.Vendor, error) {
	v, err := bind()
	if err != nil {
		return nil, err
	}
	return v, gpu.Start(v, "AMD", remedy)
})

// Installed reports whether there is a runtime to load.
func Installed() bool {
	_, err := findRuntime()
	return err == nil
}

func findRuntime() (string, error) {
	rocm, err := toolkit.ROCm()
	if err != nil {
		return "", err
	}
	return rocm.Library("libamdhip64.so.7", "libamdhip64.so.6")
}

func bind() (*vendor, error) {
	path, err := findRuntime()
	if err != nil {
		return nil, err
	}
	v := &vendor{}
	library, err := dl.Open(path, dl.Now) // so that its own calls never reach a hook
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

// version is HIP's major and minor version, which are also ROCm's.
func (v *vendor) version() (major, minor int) {
	var number int32
	_ = v.Version.Do(uintptr(unsafe.Pointer(&number))) // fails only for a null pointer
	return int(number / 10_000_000), int(number / 100_000 % 100)
}

// attributeVirtualMemory is hipDeviceAttributeVirtualMemoryManagementSupported.
const attributeVirtualMemory = 89

// canFence reports whether part of a reserved range can be mapped. HIP 6.0 reports success
// and maps nothing, and 6.1 tries to map the whole range.
func (v *vendor) canFence(ordinal int) bool {
	var supported int32
	_ = v.DeviceAttribute.Do(uintptr(unsafe.Pointer(&supported)), attributeVirtualMemory, uintptr(ordinal)) // an error means no
	major, minor := v.version()
	return supported != 0 && (major > 6 || minor >= 2)
}

// minFenceBytes is many pages. A fault gives only its page, which must lie in the half of the fence that is next to the buffer.
const minFenceBytes = 64 << 10

func (v *vendor) FenceBytes(ordinal, granularity int) int {
	if !v.canFence(ordinal) {
		return 0
	}
	return max(granularity, minFenceBytes)
}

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
	major, minor := v.version()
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
		Runtime:         fmt.Sprintf("HIP %d.%d", major, minor),
		Unfenced:        !v.canFence(ordinal),
	}, err
}

// copyDefault is hipMemcpyDefault.
const copyDefault = 4

func (v *vendor) Copy(dst, src driver.Ptr, bytes int, s driver.Stream) error {
	return gpu.Check(v, v.CopyAsync, v.CopyAsync.Do(uintptr(dst), uintptr(src), uintptr(bytes), copyDefault, uintptr(s)))
}
