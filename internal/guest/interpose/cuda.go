package interpose

import (
	"maps"
	"runtime"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/gpu"
	"github.com/hiploader/hiploader/internal/guest/progress"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

// cudaCalls are what the hooks need of NVIDIA's driver. The newest came with CUDA 12.4.
type cudaCalls struct {
	Current         gpu.Call `nvidia:"cuCtxGetCurrent"`
	Select          gpu.Call `nvidia:"cuCtxSetCurrent"`
	PrimaryState    gpu.Call `nvidia:"cuDevicePrimaryCtxGetState"`
	Retain          gpu.Call `nvidia:"cuDevicePrimaryCtxRetain"`
	Synchronize     gpu.Call `nvidia:"cuCtxSynchronize"`
	AddressRange    gpu.Call `nvidia:"cuMemGetAddressRange_v2"`
	DeviceAttribute gpu.Call `nvidia:"cuDeviceGetAttribute"`
	Fill            gpu.Call `nvidia:"cuMemsetD8Async"`

	KernelFunction gpu.Call `nvidia:"cuKernelGetFunction"`
	FunctionModule gpu.Call `nvidia:"cuFuncGetModule"`
	FunctionName   gpu.Call `nvidia:"cuFuncGetName"`
	Param          gpu.Call `nvidia:"cuFuncGetParamInfo"`
	Attribute      gpu.Call `nvidia:"cuFuncGetAttribute"`
	LibraryModule  gpu.Call `nvidia:"cuLibraryGetModule"`
	Global         gpu.Call `nvidia:"cuModuleGetGlobal_v2"`
}

// cuda is the vendor for NVIDIA.
type cuda struct {
	*interposer
	cudaCalls
	primary atomic.Uintptr // the context, once the library has started it
	modules
}

func (p *interposer) hookCUDA(library *dl.Library) error {
	v := &cuda{interposer: p, modules: newModules()}
	if err := gpu.Bind(library, driver.NVIDIA, &v.cudaCalls); err != nil {
		return err
	}
	p.vendor = v
	return library.Interpose(v.hooks())
}

func (v *cuda) hooks() map[string]dl.Hook {
	p := v.interposer
	hooks := map[string]dl.Hook{
		"cuGetProcAddress": lookUp, "cuGetProcAddress_v2": lookUp,

		"cuMemAlloc_v2": p.allocate, "cuMemAllocPitch_v2": v.allocatePitched, "cuMemAllocManaged": v.allocateShared,
		"cuMemAllocHost_v2": v.allocateShared, "cuMemHostAlloc": v.allocateShared,
		"cuMemHostRegister_v2": v.mapping, "cuMemMap": v.mapping,
		"cuMemFree_v2": p.free, "cuMemFreeHost": p.free, "cuMemHostUnregister": p.free, "cuMemUnmap": v.unmapping,

		"cuModuleGetGlobal_v2": v.findVariable, "cuLibraryGetGlobal": v.findVariable, "cuLibraryGetManaged": v.findVariable,

		"cuModuleLoad": v.loadModuleFile, "cuModuleLoadData": v.loadModule, "cuModuleLoadDataEx": v.loadModule, "cuModuleLoadFatBinary": v.loadModule,
		"cuLibraryLoadData": v.loadLibrary, "cuModuleUnload": v.unload, "cuLibraryUnload": v.unload,

		"cuIpcGetMemHandle":          p.needsVendorMemory(1, sharesMemory),
		"cuMemGetAddressRange_v2":    p.doubting(progress.DoubtFailure),
		"cuMemGetInfo_v2":            p.doubting(progress.DoubtFailure),
		"cuPointerGetAttribute":      v.pointerAttribute,
		"cuPointerGetAttributes":     v.pointerAttributes,
		"cuEventElapsedTime":         p.doubting(progress.DoubtPass | progress.DoubtFailure),
		"cuEventElapsedTime_v2":      p.doubting(progress.DoubtPass | progress.DoubtFailure),
		"cuDevicePrimaryCtxReset_v2": v.reset, "cuDevicePrimaryCtxReset": v.reset,
	}
	maps.Copy(hooks, v.streamHooks(legacyStream, "", ""))
	maps.Copy(hooks, v.streamHooks(perThreadStream, "_ptsz", "_ptds"))
	return hooks
}

// streamHooks are those of the functions that exist once for each default stream. The suffixes are those
// of a function that takes a stream, and of one that does not.
func (v *cuda) streamHooks(defaultStream driver.Stream, taking, implying string) map[string]dl.Hook {
	hooks := map[string]dl.Hook{}
	for name, hook := range map[string]dl.Hook{
		"cuLaunchKernel": v.launchKernel(defaultStream, false), "cuLaunchCooperativeKernel": v.launchKernel(defaultStream, true),
		"cuLaunchKernelEx": v.launchConfigured(defaultStream), "cuGraphLaunch": v.launchGraph(defaultStream),
		"cuStreamBeginCapture_v2": v.beginCapture, "cuStreamBeginCaptureToGraph": v.beginCapture, "cuStreamEndCapture": v.endCapture,
		"cuMemAllocAsync": v.allocateInOrder(2, defaultStream), "cuMemAllocFromPoolAsync": v.allocateInOrder(3, defaultStream), "cuMemFreeAsync": v.free,
	} {
		hooks[name+taking] = hook
	}
	for _, call := range []struct {
		name, version string
		hook          dl.Hook
	}{
		{"cuMemcpy", "", v.within(2, 1, 0, 1)}, {"cuMemcpyDtoD", "_v2", v.within(2, 1, 0, 1)},
		{"cuMemcpyHtoD", "_v2", v.within(2, 1, 0)}, {"cuMemcpyDtoH", "_v2", v.within(2, 1, 1)},
	} {
		hooks[call.name+call.version+implying], hooks[call.name+"Async"+call.version+taking] = call.hook, call.hook
	}
	for name, bytes := range map[string]int{"cuMemsetD8": 1, "cuMemsetD16": 2, "cuMemsetD32": 4} {
		hooks[name+"_v2"+implying], hooks[name+"Async"+taking] = v.within(2, bytes, 0), v.within(2, bytes, 0)
	}
	return hooks
}

// lookUp hooks cuGetProcAddress, through which CUDA's runtime finds every other function.
func lookUp(c *dl.Call) uintptr {
	code := codeOf(c.Forward())
	if code == success {
		function := dl.Pointer[uintptr](c.Args[1])
		*function = dl.Hooked(*function)
	}
	return code
}

// differsWhenGuarded is true for the values of CUpointer_attribute that describe the allocation or its mapping.
func differsWhenGuarded(attribute uint32) bool {
	const isIPCCapable = 10
	return attribute >= isIPCCapable
}

func (v *cuda) pointerAttribute(c *dl.Call) uintptr {
	if differsWhenGuarded(uint32(c.Args[1])) {
		v.addDoubt(progress.DoubtFailure)
	}
	return c.Forward()
}

func (v *cuda) pointerAttributes(c *dl.Call) uintptr {
	code := codeOf(c.Forward())
	if code == success && slices.ContainsFunc(unsafe.Slice(dl.Pointer[uint32](c.Args[1]), uint32(c.Args[0])), differsWhenGuarded) {
		v.addDoubt(progress.DoubtFailure)
	}
	return code
}

func (v *cuda) onOurDevice() bool {
	var context uintptr
	if v.Current.Do(uintptr(unsafe.Pointer(&context))) != success || context == 0 {
		return false
	}
	// The process sees only the chosen GPU. Its context is kept for good, but is not started here.
	var flags, active int32
	if v.primary.Load() == 0 && v.PrimaryState.Do(0, uintptr(unsafe.Pointer(&flags)), uintptr(unsafe.Pointer(&active))) == success && active != 0 {
		var primary uintptr
		_ = v.Retain.Do(uintptr(unsafe.Pointer(&primary)), 0) // on failure it stays 0
		v.primary.Store(primary)
	}
	return context == v.primary.Load()
}

func (v *cuda) synchronize() uintptr { return uintptr(v.Synchronize.Do()) }

func (v *cuda) rangeOf(address uint64) (base uint64, bytes int, ok bool) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	_ = v.Select.Do(v.primary.Load()) // a hook's thread has it already, but the poll's does not
	ok = v.AddressRange.Do(uintptr(unsafe.Pointer(&base)), uintptr(unsafe.Pointer(&bytes)), uintptr(address)) == success
	return base, bytes, ok
}

func (v *cuda) reachesHost(address uint64) (reaches bool) {
	const pageableMemoryAccess = 88
	var can int32
	if v.DeviceAttribute.Do(uintptr(unsafe.Pointer(&can)), pageableMemoryAccess, 0) != success || can == 0 {
		return false
	}
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { reaches = recover() == nil }()
	atomic.LoadUint32(dl.Pointer[uint32](uintptr(address &^ 3)))
	return
}

// findVariable hooks a function of (pointer to the address, pointer to the size), either of which may be null.
func (v *cuda) findVariable(c *dl.Call) uintptr {
	code := codeOf(c.Forward())
	if code == success && c.Args[0] != 0 && c.Args[1] != 0 && v.onOurDevice() {
		v.admit(*dl.Pointer[uintptr](c.Args[0]), *dl.Pointer[uintptr](c.Args[1]))
	}
	return code
}

func (v *cuda) allocatePitched(c *dl.Call) uintptr {
	code := codeOf(c.Forward())
	if code == success {
		v.admit(*dl.Pointer[uintptr](c.Args[0]), *dl.Pointer[uintptr](c.Args[1])*c.Args[3])
	}
	return code
}

// allocateInOrder hooks an allocation from a pool, whose argument of that number is a stream.
func (v *cuda) allocateInOrder(stream int, defaultStream driver.Stream) dl.Hook {
	return func(c *dl.Call) uintptr {
		code := v.allocateUnguarded(c)
		if code == success && c.Args[1] > 0 {
			v.whileNoCapture(func() {
				_ = v.Fill.Do(*dl.Pointer[uintptr](c.Args[0]), driver.Poison, c.Args[1], uintptr(streamOf(c.Args[stream], defaultStream))) // it may as well have none
			})
		}
		return code
	}
}
