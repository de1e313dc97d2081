package capi

import (
	"context"
	"errors"
	"sync"
	"unsafe"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/hooks"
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

var forNativeCode = context.WithValue(forever, hooks.ForeignKey{}, true)

type loader func(dev *hip.Device, source uintptr) (*hip.Module, error)

func fromFile(dev *hip.Device, path uintptr) (*hip.Module, error) {
	if dl.GoString(path) == "" {
		return nil, driver.InvalidValue
	}
	return dev.LoadFile(forNativeCode, dl.GoString(path))
}

func fromImage(dev *hip.Device, image uintptr) (*hip.Module, error) {
	size, err := codeobject.ImageSize(func(n int) []byte { return dl.Bytes(image, n) })
	if err != nil {
		return nil, err
	}
	return dev.LoadBytes(forNativeCode, dl.Bytes(image, size))
}

func (rt *hipRuntime) load(out *handle, source uintptr, load loader, asLibrary bool) error {
	dev, err := rt.device()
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
	return put(out, rt.modules.add(m))
}

func (rt *hipRuntime) moduleLoad(out *handle, path uintptr) error {
	return rt.load(out, path, fromFile, false)
}

func (rt *hipRuntime) moduleLoadData(out *handle, image uintptr) error {
	return rt.load(out, image, fromImage, false)
}

// The values of hipJitOption that name a log.
const jitInfoLog, jitErrorLog = 3, 5

// moduleLoadDataEx leaves each log empty, as nothing is compiled.
func (rt *hipRuntime) moduleLoadDataEx(out *handle, image uintptr, count uint32, options *int32, values **byte) error {
	if count > 0 && (options == nil || values == nil) {
		return driver.InvalidValue
	}
	for i, option := range unsafe.Slice(options, count) {
		if option == jitInfoLog || option == jitErrorLog {
			_ = put(unsafe.Slice(values, count)[i], 0) // the buffer is optional
		}
	}
	return rt.moduleLoadData(out, image)
}

func (rt *hipRuntime) libraryLoader(load loader) any {
	return func(out *handle, source, _, _ uintptr, jitOptions uint32, options, values uintptr, count uint32) error {
		if jitOptions > 0 || count > 0 && (options == 0 || values == 0) {
			return driver.InvalidValue
		}
		return rt.load(out, source, load, true)
	}
}

func (rt *hipRuntime) moduleUnload(h handle) error {
	m, err := rt.modules.remove(h)
	switch {
	case err != nil && h != 0:
		return driver.NotFound
	case err != nil || m.unusable != nil:
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, k := range m.kernels {
		_, _ = rt.kernels.remove(k) // nothing else removes it
	}
	for _, address := range m.globals {
		rt.forget(address, fromModule)
	}
	// Kernels on CUDA's streams are unknown to the device.
	return errors.Join(waitForCUDA(), m.Unload(forever))
}

func (rt *hipRuntime) module(h handle) (*module, error) {
	m, err := rt.modules.get(h)
	if err != nil {
		return nil, err
	}
	return m, m.unusable
}

// library finds a module for the hipLibrary calls, which have their own error for null.
func (rt *hipRuntime) library(h handle) (*module, error) {
	if h == 0 {
		return nil, driver.InvalidValue
	}
	return rt.module(h)
}

// moduleFinder is hipRuntime.module or hipRuntime.library.
type moduleFinder func(handle) (*module, error)

func (rt *hipRuntime) kernelHandle(m *module, h handle, name string) (handle, error) {
	found, err := m.Kernel(name)
	if err != nil {
		return 0, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.kernels[found] == 0 {
		k := newKernel(m.dev, found)
		k.module, k.lowered = h, cString(found.LoweredName())
		m.kernels[found] = rt.kernels.add(k)
	}
	return m.kernels[found], nil
}

func (rt *hipRuntime) kernelGetter(find moduleFinder) any {
	return func(out *handle, h handle, name uintptr) error {
		if out == nil || dl.GoString(name) == "" {
			return driver.InvalidValue
		}
		m, err := find(h)
		if err == nil {
			*out, err = rt.kernelHandle(m, h, dl.GoString(name))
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

func (rt *hipRuntime) enumerateKernels(out *handle, count uint32, h handle) error {
	m, err := rt.library(h)
	if err != nil {
		return err
	}
	if out == nil {
		return driver.InvalidValue
	}
	handles := unsafe.Slice(out, min(int(count), len(m.Kernels())))
	for i := range handles {
		if handles[i], err = rt.kernelHandle(m, h, m.Kernels()[i].Name); err != nil {
			return err
		}
	}
	return nil
}

func (rt *hipRuntime) globalGetter(find moduleFinder) any {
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
		if rt.regionAt(r.base) == nil {
			rt.remember(r)
			m.globals = append(m.globals, r.base)
		}
		_, _ = put(address, r.base), put(bytes, uint(r.bytes)) // one may be null
		return nil
	}
}

// cString returns a C string that is valid for as long as the result is referenced.
func cString(s string) []byte { return append([]byte(s), 0) }
