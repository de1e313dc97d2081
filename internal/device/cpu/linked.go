package cpu

import (
	"bytes"
	"os"
	"structs"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/ebitengine/purego"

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

var (
	// lastLibrary is a cache, so that a library is not read again for each of its kernels.
	lastLibrary atomic.Pointer[linkedLibrary]

	dladdr = sync.OnceValue(func() uintptr {
		function, _ := dl.Process.Symbol("dladdr") // it comes with dlopen
		return function
	})
)

// objectAt finds the program or library whose file is mapped at an address.
func objectAt(address uintptr) (base uint64, path uintptr, ok bool) {
	var info struct {
		_                structs.HostLayout
		path, base, _, _ uintptr
	}
	found, _, _ := purego.SyscallN(dladdr(), address, uintptr(unsafe.Pointer(&info)))
	return uint64(info.base), info.path, int32(found) != 0
}

func libraryAt(address uintptr) (*image, error) {
	base, name, ok := objectAt(address)
	if !ok {
		return nil, driver.Errorf(driver.NotFound, "%#x is not in any library", address)
	}
	head := dl.Bytes(uintptr(base), headBytes)
	if last := lastLibrary.Load(); last != nil && last.base == base && bytes.Equal(last.head, head) {
		return last.image, nil
	}
	path := dl.GoString(name)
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
