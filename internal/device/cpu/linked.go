package cpu

import (
	"bytes"
	"os"
	"sync/atomic"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

// KernelAt describes the __global__ function at an address in a library that
// this process has opened. The handle holds until that library is closed.
func KernelAt(address uintptr) (handle uint64, description codeobject.Kernel, err error) {
	library, err := libraryAt(address)
	if err != nil {
		return 0, description, err
	}
	for i, kernel := range library.manifest.Kernels {
		if library.base+kernel.Address == uint64(address) {
			library.register(&library.manifest.Kernels[i])
			return library.base + kernel.Record, kernel.Kernel, nil
		}
	}
	return 0, description, driver.Errorf(driver.NotFound, "%#x is not the address of a __global__ function", address)
}

// GlobalAt is the size of the __device__ or __constant__ variable at an address
// in a library that this process has opened.
func GlobalAt(address uintptr) (bytes int, ok bool) {
	library, err := libraryAt(address)
	if err != nil {
		return 0, false
	}
	for _, global := range library.manifest.Globals {
		if library.base+global.Address == uint64(address) {
			return global.Size, true
		}
	}
	return 0, false
}

// linkedLibrary is an open library. The first bytes of the
// file identify it, since they hold its build ID.
type linkedLibrary struct {
	head []byte
	*image
}

const headBytes = 1024

// lastLibrary is a cache, so that a library is not read again for each of its kernels.
var lastLibrary atomic.Pointer[linkedLibrary]

func libraryAt(address uintptr) (*image, error) {
	object, ok := dl.ObjectAt(address)
	if !ok {
		return nil, driver.Errorf(driver.NotFound, "%#x is not in any library", address)
	}
	base, path, head := uint64(object.Base), object.Path, dl.Bytes(object.Base, headBytes)
	if last := lastLibrary.Load(); last != nil && last.base == base && bytes.Equal(last.head, head) {
		return last.image, nil
	}
	file, err := os.ReadFile(path)
	if err != nil || !bytes.HasPrefix(file, head) {
		return nil, driver.Errorf(driver.NotFound, "%s has been moved or replaced since it was opened, so its kernels cannot be listed", path)
	}
	manifest, err := codeobject.ReadCPUManifest(file)
	if err != nil {
		return nil, driver.Errorf(driver.NotFound, "%s: %v", path, err)
	}
	if err := checkProcessor(manifest); err != nil {
		return nil, err
	}
	library := newImage(file, manifest, base)
	lastLibrary.Store(&linkedLibrary{bytes.Clone(head), library})
	return library, nil
}
