package capi

import (
	"structs"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/cpu"
	"github.com/hiploader/hiploader/internal/device/hooks"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

// kernel is a hipFunction_t, a hipKernel_t or a library's own __global__ function.
type kernel struct {
	*hip.Kernel
	dev      *hip.Device
	argBytes int
	module   handle
	lowered  []byte // a C string
}

func newKernel(dev *hip.Device, k *hip.Kernel) *kernel {
	return &kernel{Kernel: k, dev: dev, argBytes: codeobject.PackedSize(k.Params())}
}

func (rt *hipRuntime) kernel(h handle) (*kernel, error) {
	if !h.isAddress() {
		return rt.kernels.get(h)
	}
	if h == 0 {
		return nil, driver.Errorf(invalidDeviceFunction, "the kernel is null")
	}
	if k, ok := rt.adopted.Load(h); ok {
		return k.(*kernel), nil
	}
	dev, err := rt.device()
	if err != nil {
		return nil, err
	}
	function, description, err := cpu.KernelAt(uintptr(h))
	if err != nil {
		return nil, driver.Errorf(invalidDeviceFunction, "%v", err)
	}
	k := newKernel(dev, hooks.Adopt(dev, function, description).(*hip.Kernel))
	rt.adopted.Store(h, k)
	return k, nil
}

// unloading is called by the destructors of a library that has used the device.
func (rt *hipRuntime) unloading() error {
	rt.adopted.Clear()
	rt.forgetAll(fromLibrary)
	if dev := rt.opened.Load(); dev != nil {
		return dev.Wait(forever)
	}
	return nil
}

// The values of hipFunction_attribute and hipFuncAttribute.
const (
	attributeMaxDynamicShared = 8
	attributeCarveout         = 9
)

// funcAttributes is hipFuncAttributes.
type funcAttributes struct {
	_                                                structs.HostLayout
	staticShared, constant, local                    uint
	maxThreads, registers, ptxVersion, binaryVersion int32
	cacheMode, maxDynamicShared, preferredCarveout   int32
}

func (rt *hipRuntime) funcGetAttributes(out *funcAttributes, h handle) error {
	k, err := rt.kernel(h)
	if err != nil {
		return err
	}
	const version, noPreference = capabilityMajor*10 + capabilityMinor, -1
	limits := k.Limits()
	return put(out, funcAttributes{
		staticShared: uint(limits.StaticShared), maxThreads: int32(limits.Threads), maxDynamicShared: int32(limits.DynamicShared),
		registers: registersPerMultiprocessor / cpu.ResidentThreads, ptxVersion: version, binaryVersion: version, preferredCarveout: noPreference,
	})
}

func (rt *hipRuntime) funcGetAttribute(out *int32, attribute uint32, h handle) error {
	var a funcAttributes
	switch err := rt.funcGetAttributes(&a, h); {
	case h == 0:
		return driver.InvalidHandle
	case err != nil:
		return err
	}
	values := [...]int32{
		a.maxThreads, int32(a.staticShared), int32(a.constant), int32(a.local), a.registers, a.ptxVersion, a.binaryVersion, a.cacheMode,
		attributeMaxDynamicShared: a.maxDynamicShared, attributeCarveout: a.preferredCarveout,
	}
	// A GPU has true values for the rest, which its driver does not give us.
	known := attribute <= 1 || attribute == attributeMaxDynamicShared || rt.opened.Load().Info().Backend == hip.CPU
	switch {
	case attribute >= uint32(len(values)):
		return driver.InvalidValue
	case !known:
		return driver.NotSupported
	}
	return put(out, values[attribute])
}

// funcSetAttribute only validates, since a kernel may always use all the shared memory.
func (rt *hipRuntime) funcSetAttribute(h handle, attribute, value int32) error {
	k, err := rt.kernel(h)
	switch {
	case err != nil:
		return err
	case attribute == attributeMaxDynamicShared && value >= 0 && int(value) <= k.Limits().DynamicShared,
		attribute == attributeCarveout && value >= -1 && value <= 100:
		return nil
	}
	return driver.InvalidValue
}

func (rt *hipRuntime) funcSetCacheConfig(h handle, preference uint32) error {
	_, err := rt.kernel(h)
	if err == nil && preference > maxCacheConfig {
		return driver.InvalidValue
	}
	return err
}

func (rt *hipRuntime) activeBlocks(out *int32, h handle, threads int32, sharedBytes uint) error {
	k, err := rt.kernel(h)
	if err != nil {
		return err
	}
	blocks, err := k.Occupancy(forever, int(threads), int(sharedBytes))
	if err != nil {
		return err
	}
	return put(out, int32(blocks/k.dev.Info().Multiprocessors))
}

// potentialBlockSize finds the largest block that keeps the most threads running.
func (rt *hipRuntime) potentialBlockSize(grid, block *int32, h handle, sharedBytes uint, limit int32) error {
	k, err := rt.kernel(h)
	if err != nil {
		return err
	}
	if grid == nil || block == nil || limit < 0 {
		return driver.InvalidValue
	}
	largest, warp := k.Limits().Threads, k.dev.Info().WarpSize
	if limit > 0 {
		largest = min(largest, int(limit))
	}
	*grid, *block = 0, 0
	for threads := largest; threads > 0; threads = (threads - 1) / warp * warp {
		blocks, err := k.Occupancy(forever, threads, int(sharedBytes))
		if err != nil {
			return err
		}
		if blocks*threads > int(*grid)*int(*block) {
			*grid, *block = int32(blocks), int32(threads)
		}
	}
	return nil
}

// libraryKernel finds a kernel for the calls that accept only a hipKernel_t.
func (rt *hipRuntime) libraryKernel(h handle) (*kernel, error) {
	k, err := rt.kernels.get(h)
	if err != nil {
		return nil, driver.InvalidValue
	}
	return k, nil
}

func (rt *hipRuntime) kernelGetLibrary(out *handle, h handle) error {
	k, err := rt.libraryKernel(h)
	if err != nil {
		return err
	}
	return put(out, k.module)
}

func (rt *hipRuntime) kernelGetFunction(out *handle, h handle) error {
	if _, err := rt.libraryKernel(h); err != nil {
		return err
	}
	return put(out, h)
}

func (rt *hipRuntime) kernelGetName(out *uintptr, h handle) error {
	k, err := rt.libraryKernel(h)
	if err != nil {
		return err
	}
	return put(out, dl.Address(k.lowered))
}

func (rt *hipRuntime) kernelGetParamInfo(h handle, index uint, offset, bytes *uint) error {
	k, err := rt.libraryKernel(h)
	if err != nil || index >= uint(len(k.Params())) {
		return driver.InvalidValue
	}
	_ = put(bytes, uint(k.Params()[index].Size)) // optional
	return put(offset, uint(k.Params()[index].Offset))
}
