package libcall

import (
	"debug/elf"
	"slices"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/hiploader/hiploader/internal/sys/dl"
)

// Requests of dladdr1, from dlfcn.h.
const (
	addressSymbol  = 1
	addressLinkMap = 2
)

// definition returns the object that holds a symbol's address, or nil.
func (c *libc) definition(address uintptr) (owner *dl.LinkMap, isData bool) {
	ask := func(request uintptr) (answer uintptr) {
		var info [4]uintptr // Dl_info
		purego.SyscallN(c.dladdr1, address, uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&answer)), request)
		return answer
	}
	symbol := dl.Pointer[elf.Sym64](ask(addressSymbol))
	return dl.Pointer[dl.LinkMap](ask(addressLinkMap)), symbol != nil && elf.ST_TYPE(symbol.Info) == elf.STT_OBJECT
}

func describe(m *dl.LinkMap) string {
	if m == nil || m.Path() == "" {
		return "something else in the process"
	}
	return "its dependency " + m.Path()
}

// finalizersOf returns the functions that unloading the object would call, in order.
func finalizersOf(m *dl.LinkMap) []uintptr {
	values := m.Tags()
	var functions []uintptr
	if offset, ok := values[elf.DT_FINI]; ok {
		functions = append(functions, m.Base+offset)
	}
	if offset, ok := values[elf.DT_FINI_ARRAY]; ok {
		count := values[elf.DT_FINI_ARRAYSZ] / unsafe.Sizeof(uintptr(0))
		functions = append(functions, unsafe.Slice(dl.Pointer[uintptr](m.Base+offset), count)...)
	}
	slices.Reverse(functions)
	return functions
}
