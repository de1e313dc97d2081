package capi

import (
	"errors"
	"sync"
	"unsafe"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

// module is a hipModule_t or a hipLibrary_t.
type module struct {
	*hip.Module
	dev *hip.Device
	// unusable is why a library did not load, which HIP reports only when it is used.
	unusable error

	mu      sync.Mutex
	kernels map[*hip.Kernel]handle
	globals []uintptr
}

type loader func(dev *hip.Device, source uintptr) (*hip.Module, error)

func fromFile(dev *hip.Device, path uintptr) (*hip.Module, error) {
	if dl.GoString(path) == "" {
		return nil, driver.InvalidValue
	}
	return dev.LoadFile(forever, dl.GoString(path))
}

func fromImage(dev *hip.Device, image uintptr) (*hip.Module, error) {
	size, err := codeobject.ImageSize(func(n int) []byte { return dl.Bytes(image, n) })
	if err != nil {
		return nil, err
	}
	return dev.LoadBytes(forever, dl.Bytes(image, size))
}

func (f *face) load(out *handle, source uintptr, load loader, asLibrary bool) error {
	dev, err := f.device()
	if err != nil {
		return err
	}
	if out == nil || source == 0 {
		return driver.InvalidValue
	}
	m := &module{dev: dev, kernels: map[*hip.Kernel]handle{}}
	m.Module, err = load(dev, source)
	switch {
	case asLibrary && errors.Is(err, driver.FileNotFound):
		return driver.InvalidValue
	case asLibrary && (errors.Is(err, driver.InvalidImage) || errors.Is(err, driver.NoBinaryForDevice)):
		m.unusable = err
	case err != nil:
		return err
	}
	return put(out, f.modules.add(m))
}

func (f *face) moduleLoad(out *handle, path uintptr) error { return f.load(out, path, fromFile, false) }

func (f *face) moduleLoadData(out *handle, image uintptr) error {
	return f.load(out, image, fromImage, false)
}

// The values of hipJitOption that name a log.
const jitInfoLog, jitErrorLog = 3, 5

// moduleLoadDataEx leaves each log empty, as nothing is compiled.
func (f *face) moduleLoadDataEx(out *handle, image uintptr, count uint32, options *int32, values **byte) error {
	if count > 0 && (options == nil || values == nil) {
		return driver.InvalidValue
	}
	for i, option := range unsafe.Slice(options, count) {
		if option == jitInfoLog || option == jitErrorLog {
			_ = put(unsafe.Slice(values, count)[i], 0) // the buffer is optional
		}
	}
	return f.moduleLoadData(out, image)
}

func (f *face) libraryLoader(load loader) any {
	return func(out *handle, source, _, _ uintptr, jitOptions uint32, options, values uintptr, count uint32) error {
		if jitOptions > 0 || count > 0 && (options == 0 || values == 0) {
			return driver.InvalidValue
		}
		return f.load(out, source, load, true)
	}
}

func (f *face) moduleUnload(h handle) error {
	m, err := f.modules.remove(h)
	switch {
	case err != nil && h != 0:
		return driver.NotFound
	case err != nil || m.unusable != nil:
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, k := range m.kernels {
		_, _ = f.kernels.remove(k) // only here
	}
	for _, address := range m.globals {
		f.forget(address, fromModule)
	}
	// Kernels on CUDA's streams are unknown to the device.
	return errors.Join(waitForCUDA(), m.Unload(forever))
}

func (f *face) module(h handle) (*module, error) {
	m, err := f.modules.get(h)
	if err != nil {
		return nil, err
	}
	return m, m.unusable
}

// library is module with the code that the hipLibrary calls have for null.
func (f *face) library(h handle) (*module, error) {
	if h == 0 {
		return nil, driver.InvalidValue
	}
	return f.module(h)
}

// moduleFinder is face.module or face.library.
type moduleFinder func(handle) (*module, error)

func (f *face) kernelHandle(m *module, h handle, name string) (handle, error) {
	found, err := m.Kernel(name)
	if err != nil {
		return 0, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.kernels[found] == 0 {
		k := newKernel(m.dev, found)
		k.module, k.lowered = h, cString(found.LoweredName())
		m.kernels[found] = f.kernels.add(k)
	}
	return m.kernels[found], nil
}

func (f *face) kernelGetter(find moduleFinder) any {
	return func(out *handle, h handle, name uintptr) error {
		if out == nil || dl.GoString(name) == "" {
			return driver.InvalidValue
		}
		m, err := find(h)
		if err == nil {
			*out, err = f.kernelHandle(m, h, dl.GoString(name))
		}
		return err
	}
}

func kernelCounter(find moduleFinder) any {
	return func(out *uint32, h handle) error {
		m, err := find(h)
		if err != nil {
			return err
		}
		return put(out, uint32(len(m.Kernels())))
	}
}

func (f *face) enumerateKernels(out *handle, count uint32, h handle) error {
	m, err := f.library(h)
	if err != nil {
		return err
	}
	if out == nil {
		return driver.InvalidValue
	}
	handles := unsafe.Slice(out, min(int(count), len(m.Kernels())))
	for i := range handles {
		if handles[i], err = f.kernelHandle(m, h, m.Kernels()[i].Name); err != nil {
			return err
		}
	}
	return nil
}

func (f *face) globalGetter(find moduleFinder) any {
	return func(address *uintptr, bytes *uint, h handle, name uintptr) error {
		if address == nil && bytes == nil || dl.GoString(name) == "" {
			return driver.InvalidValue
		}
		m, err := find(h)
		if err != nil {
			return err
		}
		global, err := hip.Global[byte](m.Module, dl.GoString(name))
		if err != nil {
			return err
		}
		r := &region{base: uintptr(global.Ptr()), bytes: global.Len(), origin: fromModule}
		m.mu.Lock()
		defer m.mu.Unlock()
		if f.regionAt(r.base) == nil {
			f.remember(r)
			m.globals = append(m.globals, r.base)
		}
		_, _ = put(address, r.base), put(bytes, uint(r.bytes)) // one may be null
		return nil
	}
}

// cString lives, and stays where it is, for as long as the result is held.
func cString(s string) []byte { return append([]byte(s), 0) }
