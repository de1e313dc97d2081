package dl

import (
	"errors"
	"path/filepath"
	"strings"
	"structs"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
)

// Process finds the symbols of the program and of what it was linked with.
var Process = &Library{Handle: purego.RTLD_DEFAULT}

// LinkMap is the public start of struct link_map, which stands for a loaded object.
type LinkMap struct {
	_ structs.HostLayout
	// Base is added to the addresses in its file.
	Base uintptr
	path uintptr
	// Dynamic is the address of its dynamic section.
	Dynamic uintptr
	// Next is the object that was loaded after it, or nil.
	Next *LinkMap
}

// Path is where the object was found. It is empty for the program.
func (m *LinkMap) Path() string { return GoString(m.path) }

// LinkMap is what a handle from dlopen points to.
func (l *Library) LinkMap() *LinkMap { return Pointer[LinkMap](l.Handle) }

// IsLoaded reports whether this process has the library at path.
func IsLoaded(path string) bool {
	library, err := Open(path, Lazy|noLoad)
	return err == nil && library.Close() == nil
}

var errNotLoaded = errors.New("the library is not loaded")

// Hold opens a library, by a name such as "libm.so.6", only if this process has it already.
func Hold(soname string) (*Library, error) {
	// For a library that is not loaded, dlopen would search the whole library path before it failed.
	stem, _, _ := strings.Cut(soname, ".")
	for _, path := range Loaded() {
		if strings.HasPrefix(filepath.Base(path), stem) {
			return Open(soname, Lazy|noLoad)
		}
	}
	return nil, errNotLoaded
}

// Object is a program or a library in this process.
type Object struct {
	Base uintptr
	Path string
}

var dladdr = sync.OnceValue(func() uintptr {
	function, _ := Process.Symbol("dladdr") // it comes with dlopen
	return function
})

// ObjectAt finds the object whose file is mapped at an address.
func ObjectAt(address uintptr) (Object, bool) {
	var info struct {
		_                structs.HostLayout
		path, base, _, _ uintptr
	}
	if found, _, _ := purego.SyscallN(dladdr(), address, uintptr(unsafe.Pointer(&info))); int32(found) == 0 {
		return Object{}, false
	}
	return Object{info.base, GoString(info.path)}, true
}

// objectInfo is the start of struct dl_phdr_info.
type objectInfo struct {
	_          structs.HostLayout
	base, path uintptr
}

var listing struct {
	sync.Mutex
	paths map[uintptr]string
}

// listObject is made once, as callbacks are never freed.
var listObject = sync.OnceValue(func() uintptr {
	return purego.NewCallback(func(object *objectInfo, _, _ uintptr) (stop int32) {
		listing.paths[object.base] = GoString(object.path)
		return 0
	})
})

// Loaded returns the path of each object in this process, by its Base. It opens no file.
func Loaded() map[uintptr]string {
	iterate, _ := Process.Symbol("dl_iterate_phdr") // every glibc has it
	listing.Lock()
	defer listing.Unlock()
	listing.paths = map[uintptr]string{}
	purego.SyscallN(iterate, listObject(), 0)
	return listing.paths
}
