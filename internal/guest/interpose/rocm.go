package interpose

import (
	"encoding/binary"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/gpu"
	"github.com/hiploader/hiploader/internal/guest/progress"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

// rocm is the vendor for AMD, whose kernels always run unchanged.
type rocm struct {
	*interposer
	Device       gpu.Call `amd:"hipGetDevice"`
	Synchronize  gpu.Call `amd:"hipDeviceSynchronize"`
	KernelName   gpu.Call `amd:"hipKernelNameRefByPtr"`
	FunctionName gpu.Call `amd:"hipKernelNameRef"`

	signatures sync.Map // of *signature, by lowered name
}

// signature is what a kernel's name tells of it.
type signature struct {
	driver.Function
	params []codeobject.Param
}

func (p *interposer) hookROCm(library *dl.Library) error {
	v := &rocm{interposer: p}
	if err := gpu.Bind(library, driver.AMD, v); err != nil {
		return err
	}
	p.vendor = v
	return library.Interpose(v.hooks())
}

func (v *rocm) hooks() map[string]dl.Hook {
	p := v.interposer
	hooks := map[string]dl.Hook{
		"hipMalloc": v.allocate, "hipFree": p.free, "hipFreeAsync": p.free,
		"hipHostMalloc": p.allocateShared, "hipMallocManaged": p.allocateShared, "hipHostRegister": p.mapping,
		"hipHostFree": p.free, "hipHostUnregister": p.free,
		"hipMemcpyHtoD": p.within(2, 1, 0), "hipMemcpyDtoH": p.within(2, 1, 1),
		"hipModuleLaunchKernel": v.launching(v.FunctionName, 9, 8, 0), "hipStreamBeginCaptureToGraph": p.beginCapture,
		"hipIpcGetMemHandle": p.needsVendorMemory(1, sharesMemory), "hipDeviceReset": p.reset,
		"hipEventElapsedTime": p.doubting(progress.DoubtPass),
	}
	for suffix, defaultStream := range map[string]driver.Stream{"": 0, "_spt": perThreadStream} {
		for name, hook := range map[string]dl.Hook{
			// Each dim3 takes two words.
			"hipLaunchKernel": v.launching(v.KernelName, 5, 7, defaultStream), "hipLaunchCooperativeKernel": v.launching(v.KernelName, 5, 7, defaultStream),
			"hipGraphLaunch": p.launchGraph(defaultStream), "hipStreamBeginCapture": p.beginCapture, "hipStreamEndCapture": p.endCapture,
			"hipMemcpy": p.within(2, 1, 0, 1), "hipMemcpyAsync": p.within(2, 1, 0, 1), "hipMemset": p.within(2, 1, 0), "hipMemsetAsync": p.within(2, 1, 0),
		} {
			hooks[name+suffix] = hook
		}
	}
	return hooks
}

// allocate doubts any failure, since ROCm's own memory can do more than a mapping can: the host may reach it, for one.
func (v *rocm) allocate(c *dl.Call) uintptr {
	v.addDoubt(progress.DoubtFailure)
	return v.interposer.allocate(c)
}

func (v *rocm) onOurDevice() bool {
	ordinal := int32(-1)
	_ = v.Device.Do(uintptr(unsafe.Pointer(&ordinal))) // else it stays -1
	return ordinal == 0                                // the process sees only the chosen GPU
}

func (v *rocm) synchronize() uintptr { return uintptr(v.Synchronize.Do()) }

// These two are asked only about kernels that check themselves.
func (*rocm) reachesHost(uint64) bool                          { return false }
func (*rocm) rangeOf(uint64) (base uint64, bytes int, ok bool) { return 0, 0, false }

// launching hooks a function whose first argument is a kernel. The numbers are those of two more of its arguments.
func (v *rocm) launching(nameOf gpu.Call, params, stream int, defaultStream driver.Stream) dl.Hook {
	return func(c *dl.Call) uintptr {
		if c.Args[0] == 0 {
			return c.Forward()
		}
		return v.launchCall(c, func() *launch {
			name, _, _ := purego.SyscallN(nameOf.Address, c.Args[0], 0)
			if name == 0 {
				return nil
			}
			s := v.signatureOf(dl.GoString(name))
			l := driver.Launch{Function: &s.Function, Stream: streamOf(c.Args[stream], defaultStream), Args: s.pointers(c.Args[params])}
			return &launch{Launch: l, replace: unchanged("kernels for AMD get no checks in them")}
		})
	}
}

func (v *rocm) signatureOf(name string) *signature {
	if s, ok := v.signatures.Load(name); ok {
		return s.(*signature)
	}
	s := &signature{Function: driver.Function{Name: name, Label: codeobject.Label(name)}}
	s.params, _ = codeobject.Signature(name)
	for i := range s.params {
		s.Offsets = append(s.Offsets, uint32(8*i))
	}
	v.signatures.Store(name, s)
	return s
}

// pointers has a word for each argument, which is 0 unless that is known to be a pointer.
func (s *signature) pointers(params uintptr) []byte {
	if params == 0 {
		return nil
	}
	words := make([]byte, 8*len(s.params))
	for i, param := range unsafe.Slice(dl.Pointer[*uint64](params), len(s.params)) {
		if s.params[i].Kind == codeobject.Pointer && param != nil {
			binary.LittleEndian.PutUint64(words[8*i:], *param)
		}
	}
	return words
}
