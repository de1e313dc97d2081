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
	manifest, base, err := libraryAt(address)
	if err != nil {
		return 0, description, err
	}
	for _, kernel := range manifest.Kernels {
		if base+kernel.Address == uint64(address) {
			return base + kernel.Record, kernel.Kernel, nil
		}
	}
	return 0, description, driver.Errorf(driver.NotFound, "%#x is not the address of a __global__ function", address)
}

// GlobalAt is the size of the __device__ or __constant__ variable at an address
// in a library that this process has opened.
func GlobalAt(address uintptr) (bytes int, ok bool) {
	manifest, base, err := libraryAt(address)
	if err != nil {
		return 0, false
	}
	for _, global := range manifest.Globals {
		if base+global.Address == uint64(address) {
			return global.Size, true
		}
	}
	return 0, false
}

// linkedLibrary is an open library and its manifest. The first bytes of the
// file identify it, since they hold its build ID.
type linkedLibrary struct {
	head     []byte
	manifest *codeobject.CPUManifest
}

const headBytes = 1024

var (
	// lastLibrary is a cache, so that a library is not read again for each of its kernels.
	lastLibrary atomic.Pointer[linkedLibrary]

	dladdr = sync.OnceValues(func() (uintptr, error) { return dl.Process.Symbol("dladdr") })
)

func libraryAt(address uintptr) (manifest *codeobject.CPUManifest, base uint64, err error) {
	lookUp, err := dladdr()
	if err != nil {
		return nil, 0, err
	}
	var info struct {
		_                structs.HostLayout
		path, base, _, _ uintptr
	}
	if found, _, _ := purego.SyscallN(lookUp, address, uintptr(unsafe.Pointer(&info))); int32(found) == 0 {
		return nil, 0, driver.Errorf(driver.NotFound, "%#x is not in any library", address)
	}
	head := dl.Bytes(info.base, headBytes)
	if last := lastLibrary.Load(); last != nil && bytes.Equal(last.head, head) {
		return last.manifest, uint64(info.base), nil
	}
	path := dl.GoString(info.path)
	image, err := os.ReadFile(path)
	if err != nil || !bytes.HasPrefix(image, head) {
		return nil, 0, driver.Errorf(driver.NotFound, "%s has been moved or replaced since it was opened, so its kernels cannot be listed", path)
	}
	if manifest, err = codeobject.ReadCPUManifest(image); err != nil {
		return nil, 0, driver.Errorf(driver.NotFound, "%s: %v", path, err)
	}
	if err := checkProcessor(manifest); err != nil {
		return nil, 0, err
	}
	lastLibrary.Store(&linkedLibrary{bytes.Clone(head), manifest})
	return manifest, uint64(info.base), nil
}
