package cpu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sys/dl"
	"github.com/hiploader/hiploader/internal/sys/isa"
)

type modules struct {
	warpSize int

	mu     sync.Mutex
	loaded map[driver.Module]*module
	last   driver.Module
}

// module is a shared library that was opened from a memfd. The descriptor stays
// open, because dlopen knows a library by its path: a later module with the same
// descriptor number would be taken for this one.
type module struct {
	file     int
	library  *dl.Library
	base     uint64
	manifest *codeobject.CPUManifest
	image    *image // nil unless it was loaded for checks
	kernels  map[string]*codeobject.CPUKernel
	globals  map[string]codeobject.CPUGlobal
}

func (m *modules) init(warpSize int) {
	m.warpSize, m.loaded = warpSize, map[driver.Module]*module{}
}

func (m *modules) Load(_ context.Context, image []byte) (driver.Module, error) {
	manifest, err := codeobject.ReadCPUManifest(image)
	if err != nil {
		return 0, err
	}
	if err := checkProcessor(manifest); err != nil {
		return 0, err
	}
	if manifest.WarpSize != m.warpSize {
		return 0, driver.Errorf(driver.NoBinaryForDevice, "the code is for warp size %d, but the device's is %d", manifest.WarpSize, m.warpSize)
	}
	loaded, err := openModule(image, manifest)
	if err != nil {
		return 0, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.last++
	m.loaded[m.last] = loaded
	return m.last, nil
}

func checkProcessor(manifest *codeobject.CPUManifest) error {
	if level, _ := isa.Find(manifest.Arch); !level.Present {
		return driver.Errorf(driver.NoBinaryForDevice, "the code is for %s, but this processor is %s: build it again here", manifest.Arch, isa.Best().Name)
	}
	return nil
}

func openModule(image []byte, manifest *codeobject.CPUManifest) (*module, error) {
	file, err := unix.MemfdCreate("hiploader-module", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("loading a module: %w", err)
	}
	m := &module{file: file, manifest: manifest, kernels: map[string]*codeobject.CPUKernel{}, globals: map[string]codeobject.CPUGlobal{}}
	if written, err := unix.Write(file, image); written != len(image) {
		return nil, errors.Join(outOfMemory(len(image), cmp.Or[error](err, unix.ENOSPC)), unix.Close(file))
	}
	if m.library, err = dl.Open(m.path(), dl.Now); err != nil {
		return nil, errors.Join(driver.Errorf(driver.InvalidImage, "the code object does not load: %v", err), unix.Close(file))
	}
	m.base = uint64(m.library.LinkMap().Base)
	for i := range manifest.Kernels {
		m.kernels[manifest.Kernels[i].Name] = &manifest.Kernels[i]
	}
	for _, global := range manifest.Globals {
		m.globals[global.Name] = global
	}
	return m, nil
}

func (m *module) path() string { return fmt.Sprintf("/proc/self/fd/%d", m.file) }

func (m *module) close() error {
	if m.image != nil {
		for _, kernel := range m.kernels {
			checkedKernels.Delete(m.base + kernel.Record)
		}
	}
	if err := m.library.Close(); err != nil {
		return err
	}
	// A pending thread_local destructor keeps a library loaded, and its name taken.
	if dl.IsLoaded(m.path()) {
		return nil
	}
	return unix.Close(m.file)
}

func (m *modules) find(handle driver.Module) (*module, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if loaded := m.loaded[handle]; loaded != nil {
		return loaded, nil
	}
	return nil, driver.Errorf(driver.InvalidHandle, "the module is not loaded")
}

func (d *device) Unload(_ context.Context, handle driver.Module) error {
	return d.whenUnused(func() error { return d.unload(handle) })
}

func (m *modules) unload(handle driver.Module) error {
	loaded, err := m.find(handle)
	if err != nil {
		return err
	}
	m.mu.Lock()
	delete(m.loaded, handle)
	m.mu.Unlock()
	return loaded.close()
}

func (m *modules) release() (err error) {
	m.mu.Lock()
	loaded := maps.Clone(m.loaded)
	m.mu.Unlock()
	for handle := range loaded {
		err = errors.Join(err, m.unload(handle))
	}
	return err
}

func (m *modules) Resolve(_ context.Context, handle driver.Module, f *driver.Function) error {
	loaded, err := m.find(handle)
	if err != nil {
		return err
	}
	kernel := loaded.kernels[f.Name]
	if kernel == nil {
		return driver.Errorf(driver.NotFound, "the module has no kernel %q", f.Name)
	}
	if f.Handle = loaded.base + kernel.Record; loaded.image != nil {
		loaded.image.register(kernel)
	} else {
		checkedKernels.Delete(f.Handle) // a library that has been closed may have had its address
	}
	f.MaxThreads = min(cmp.Or(kernel.MaxThreads, maxThreads), maxThreads)
	f.StaticShared = kernel.StaticShared
	return nil
}

func (m *modules) Global(_ context.Context, handle driver.Module, lowered string) (driver.Ptr, int, error) {
	loaded, err := m.find(handle)
	if err != nil {
		return 0, 0, err
	}
	global, ok := loaded.globals[lowered]
	if !ok {
		return 0, 0, driver.Errorf(driver.NotFound, "the module has no variable %q", lowered)
	}
	return driver.Ptr(loaded.base + global.Address), global.Size, nil
}
