package interpose

import (
	"bytes"
	"context"
	"os"
	"slices"
	"strings"
	"structs"
	"sync"
	"unsafe"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/checked"
	"github.com/hiploader/hiploader/internal/device/finding"
	"github.com/hiploader/hiploader/internal/sys/dl"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

// module is code that the library has loaded, as a CUmodule or a CUlibrary.
type module struct {
	handle    uintptr
	isLibrary bool
	read      func() (*codeobject.File, error)
	// source is its PTX, which is parsed when a kernel first needs it.
	source func() (*source, error)
}

// kernel is a function that the library has launched.
type kernel struct {
	*driver.Function
	params      []codeobject.Param
	packedBytes int
	module      *module // nil if its code is unknown
	loadedAs    uintptr // the CUmodule
	replacement func() (*replacement, error)
	// copyLoadedAs is the replacement's module, once there is one. launchMu guards it.
	copyLoadedAs driver.Module
}

// modules holds what is known of the library's code.
type modules struct {
	modulesMu sync.Mutex
	loaded    []*module
	kernels   map[uintptr]*kernel // by CUfunction or CUkernel
	adopted   map[*driver.Function]*kernel
}

func newModules() modules {
	return modules{kernels: map[uintptr]*kernel{}, adopted: map[*driver.Function]*kernel{}}
}

// fatbinWrapper is what nvcc registers with CUDA's runtime.
type fatbinWrapper struct {
	_              structs.HostLayout
	magic, version uint32
	fatbin         uintptr
}

const fatbinWrapperMagic = 0x466243b1

// vendorLibrary matches NVIDIA's libraries and PyTorch's. They hold gigabytes of kernels that are not under test.
var vendorLibrary = lazy.Regexp(`/lib(cu(blas|dnn|dss|fft|rand|solver|sparse|tensor)|nccl|npp|nvjpeg|nvshmem|torch_|c10_)[^/]*$`)

func (v *cuda) loadModule(c *dl.Call) uintptr  { return v.load(c, false, imageAt) }
func (v *cuda) loadLibrary(c *dl.Call) uintptr { return v.load(c, true, imageAt) }

func (v *cuda) loadModuleFile(c *dl.Call) uintptr {
	return v.load(c, false, func(path uintptr) []byte {
		image, _ := os.ReadFile(dl.GoString(path)) // else its kernels run unchanged
		return image
	})
}

// load hooks a function of (pointer to the handle, code).
func (v *cuda) load(c *dl.Call, isLibrary bool, read func(code uintptr) []byte) uintptr {
	code := codeOf(c.Forward())
	if code != success {
		return code
	}
	if image := read(c.Args[1]); image != nil {
		v.modulesMu.Lock()
		defer v.modulesMu.Unlock()
		v.loaded = append(v.loaded, v.newModule(*dl.Pointer[uintptr](c.Args[0]), isLibrary, image))
	}
	return code
}

func (v *cuda) newModule(handle uintptr, isLibrary bool, image []byte) *module {
	m := &module{handle: handle, isLibrary: isLibrary}
	m.read = sync.OnceValues(func() (*codeobject.File, error) { return codeobject.Read(image) })
	m.source = sync.OnceValues(func() (*source, error) { return v.sourceOf(m) })
	return m
}

// imageAt copies the code at an address, unless it is a vendor's.
func imageAt(address uintptr) []byte {
	if object, _ := dl.ObjectAt(address); vendorLibrary().MatchString(object.Path) {
		return nil
	}
	if wrapper := dl.Pointer[fatbinWrapper](address); wrapper.magic == fatbinWrapperMagic {
		address = wrapper.fatbin
	}
	size, err := codeobject.ImageSize(func(n int) []byte { return dl.Bytes(address, n) })
	if err != nil {
		return nil
	}
	return bytes.Clone(dl.Bytes(address, size))
}

// unload forgets a module's kernels, and those of unknown modules, since their handles can be given out again.
func (v *cuda) unload(c *dl.Call) uintptr {
	v.modulesMu.Lock()
	var gone *module
	if i := slices.IndexFunc(v.loaded, func(m *module) bool { return m.handle == c.Args[0] }); i >= 0 {
		gone = v.loaded[i]
		v.loaded = slices.Delete(v.loaded, i, i+1)
	}
	var forgotten []*kernel
	for handle, k := range v.kernels {
		if k.module == nil || k.module == gone {
			forgotten = append(forgotten, k)
			delete(v.kernels, handle)
		}
	}
	v.modulesMu.Unlock()
	if gone != nil && len(forgotten) > 0 && v.onOurDevice() {
		v.withDevice(func(f *checked.Foreign) { v.unloadCopies(f, forgotten) })
	}
	return c.Forward()
}

// unloadCopies first waits for the last launch, which may be using the variables of the original.
func (v *cuda) unloadCopies(f *checked.Foreign, kernels []*kernel) {
	v.launchMu.Lock()
	defer v.launchMu.Unlock()
	device, _ := f.Driver()
	err := f.Wait()
	for _, k := range kernels {
		if err == nil && k.copyLoadedAs != 0 {
			err = device.Unload(context.Background(), k.copyLoadedAs)
		}
	}
	_ = v.stopAtFault(err) // else they just stay
}

// kernelOf returns nil for a handle that the driver does not know.
func (v *cuda) kernelOf(handle uintptr) *kernel {
	v.modulesMu.Lock()
	defer v.modulesMu.Unlock()
	if k := v.kernels[handle]; k != nil || handle == 0 {
		return k
	}
	var function, name, loadedAs uintptr
	if v.KernelFunction.Do(uintptr(unsafe.Pointer(&function)), handle) != success {
		function = handle
	}
	if v.FunctionName.Do(uintptr(unsafe.Pointer(&name)), function) != success || v.FunctionModule.Do(uintptr(unsafe.Pointer(&loadedAs)), function) != success {
		return nil
	}
	m, description := v.moduleOf(loadedAs, dl.GoString(name))
	if m == nil {
		description = v.ask(function, dl.GoString(name))
	}
	f := &driver.Function{Name: description.Name, Label: description.Label, Handle: uint64(function), Owner: &finding.Kernel{Kernel: description, ReadSource: v.ReadSource}}
	for _, p := range description.Params {
		f.Offsets = append(f.Offsets, uint32(p.Offset))
	}
	v.kernels[handle] = v.newKernel(f, m, loadedAs)
	return v.kernels[handle]
}

func (v *cuda) newKernel(f *driver.Function, m *module, loadedAs uintptr) *kernel {
	params := f.Owner.(*finding.Kernel).Params
	k := &kernel{Function: f, params: params, packedBytes: codeobject.PackedSize(params), module: m, loadedAs: loadedAs}
	k.replacement = sync.OnceValues(func() (*replacement, error) { return v.build(k) })
	return k
}

// adopt is kernelOf for a function that package hip has loaded.
func (v *cuda) adopt(f *driver.Function, image []byte) *kernel {
	v.modulesMu.Lock()
	defer v.modulesMu.Unlock()
	var loadedAs uintptr
	if v.adopted[f] == nil && v.FunctionModule.Do(uintptr(unsafe.Pointer(&loadedAs)), uintptr(f.Handle)) == success {
		v.adopted[f] = v.newKernel(f, v.newModule(loadedAs, false, image), loadedAs)
	}
	return v.adopted[f]
}

// moduleOf finds the code of a kernel. Asking for a library's module loads it, so the name is matched first.
func (v *cuda) moduleOf(loadedAs uintptr, name string) (*module, codeobject.Kernel) {
	for _, m := range v.loaded {
		file, err := m.read()
		if err != nil {
			continue
		}
		object, err := file.ForKernel(v.target(), name)
		if err != nil {
			continue
		}
		handle := m.handle
		if m.isLibrary {
			_ = v.LibraryModule.Do(uintptr(unsafe.Pointer(&handle)), m.handle) // else it does not match
		}
		if description, err := object.Kernel(name); err == nil && handle == loadedAs {
			return m, *description
		}
	}
	return nil, codeobject.Kernel{}
}

func (v *cuda) target() driver.Target {
	device, _ := v.foreign.Load().Driver()
	return device.Info().Target
}

// ask describes a kernel whose code is unknown.
func (v *cuda) ask(function uintptr, name string) codeobject.Kernel {
	k := codeobject.Kernel{Name: name, Label: codeobject.Label(name)}
	for {
		var p codeobject.Param
		if v.Param.Do(function, uintptr(len(k.Params)), uintptr(unsafe.Pointer(&p.Offset)), uintptr(unsafe.Pointer(&p.Size))) != success {
			return k
		}
		k.Params = append(k.Params, p)
	}
}

// ptxOf returns the PTX from which the code that the device runs was made. That for another architecture may be other code.
func ptxOf(file *codeobject.File, target driver.Target) []byte {
	running, err := file.For(target)
	if err != nil {
		return nil
	}
	for _, o := range file.Objects {
		if o.Format == codeobject.FormatPTX && o.Arch == strings.Replace(running.Arch, "sm_", "compute_", 1) {
			return o.Image
		}
	}
	return nil
}
