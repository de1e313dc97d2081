package capi

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/gpu"
	"github.com/hiploader/hiploader/internal/device/nvidia"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

// loaded binds calls to the first of the libraries that this process has already opened.
func loaded(backend hip.Backend, calls any, sonames ...string) (library *dl.Library) {
	for _, soname := range sonames {
		// The handle is kept: unloading a runtime that has been used is not safe.
		if library, err := dl.Hold(soname); err == nil && gpu.Bind(library, backend, calls) == nil {
			return library
		}
	}
	return nil
}

type cudaCalls struct {
	DeviceCount  gpu.Call `nvidia:"cuDeviceGetCount"`
	PrimaryState gpu.Call `nvidia:"cuDevicePrimaryCtxGetState"`
	Current      gpu.Call `nvidia:"cuCtxGetCurrent"`
	Synchronize  gpu.Call `nvidia:"cuCtxSynchronize"`

	library *dl.Library
	devices int32
}

// startedCUDA is nil unless something in this process has initialised the driver.
func startedCUDA() *cudaCalls {
	c := &cudaCalls{}
	if c.library = loaded(hip.NVIDIA, c, "libcuda.so.1"); c.library == nil || c.DeviceCount.Do(uintptr(unsafe.Pointer(&c.devices))) != 0 {
		return nil
	}
	return c
}

// waitForCUDA waits for the thread's context, and for each primary one, which every copy of CUDA's runtime shares.
func waitForCUDA() error {
	c := startedCUDA()
	if c == nil {
		return nil
	}
	vendor, err := nvidia.Load()
	if err != nil {
		return err
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var current uintptr
	if c.Current.Do(uintptr(unsafe.Pointer(&current))) == 0 && current != 0 {
		// A context that the code has destroyed gives an error that is no fault.
		if fault := onlyFault(gpu.Check(vendor, c.Synchronize, c.Synchronize.Do())); fault != nil {
			return fault
		}
	}
	defer func() { _ = vendor.Select().Do(current) }() // it was current, unless the code had destroyed it
	for ordinal := range int(c.devices) {
		if fault := onlyFault(c.waitForPrimary(vendor, ordinal)); fault != nil {
			return fault
		}
	}
	return nil
}

func (c *cudaCalls) waitForPrimary(vendor gpu.Vendor, ordinal int) error {
	var flags, active int32
	code := c.PrimaryState.Do(uintptr(ordinal), uintptr(unsafe.Pointer(&flags)), uintptr(unsafe.Pointer(&active)))
	if active == 0 {
		return gpu.Check(vendor, c.PrimaryState, code)
	}
	context, err := vendor.Retain(ordinal)
	if err != nil {
		return err
	}
	defer func() { _ = vendor.Release(ordinal) }() // fails only after the fault that is returned
	if code := vendor.Select().Do(context); code != 0 {
		return gpu.Check(vendor, vendor.Select(), code)
	}
	return gpu.Check(vendor, c.Synchronize, c.Synchronize.Do())
}

func onlyFault(err error) error {
	if fault, ok := errors.AsType[*hip.Fault](err); ok {
		return fault
	}
	return nil
}

type rocmCalls struct {
	Synchronize gpu.Call `amd:"hipDeviceSynchronize"`
	LastError   gpu.Call `amd:"hipPeekAtLastError"`
	ErrorString gpu.Call `amd:"hipGetErrorString"`
}

// startedROCm is nil unless HIP is running. Any call would start it, so the sign is the kernel driver's open file.
func startedROCm() *rocmCalls {
	c := &rocmCalls{}
	if loaded(hip.AMD, c, "libamdhip64.so.7", "libamdhip64.so.6") == nil {
		return nil
	}
	descriptors, _ := filepath.Glob("/proc/self/fd/*") // the pattern is well formed
	if !slices.ContainsFunc(descriptors, func(link string) bool {
		file, _ := os.Readlink(link)
		return file == "/dev/kfd" || file == "/dev/dxg"
	}) {
		return nil
	}
	return c
}

func (c *rocmCalls) explain(code driver.Code) string {
	text, _, _ := purego.SyscallN(c.ErrorString.Address, uintptr(code))
	return fmt.Sprintf("%s (%d)", dl.GoString(text), int(code))
}

func waitForROCm() error {
	c := startedROCm()
	if c == nil {
		return nil
	}
	code := c.Synchronize.Do()
	if kind, isFault := gpu.FaultKind(code); isFault {
		return &hip.Fault{Kind: kind, Message: c.explain(code)}
	}
	return nil
}
