package libcall

import (
	"debug/elf"
	"errors"
	"os"
	"slices"
	"structs"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/native"
)

// libc holds the addresses of what this package needs of the GNU C library.
type libc struct {
	dlinfo, dladdr1, fflush, onExit, cxaFinalize, callTLSDestructors, calloc, strdup, environ uintptr
	sigaction, getpid                                                                         uintptr
}

var openLibc = sync.OnceValues(func() (*libc, error) {
	process := &native.Library{Handle: purego.RTLD_DEFAULT}
	var missing error
	find := func(name string) uintptr {
		address, err := process.Symbol(name)
		missing = errors.Join(missing, err)
		return address
	}
	ownPID, libcExit = uintptr(os.Getpid()), find("exit")
	c := &libc{
		dlinfo: find("dlinfo"), dladdr1: find("dladdr1"), fflush: find("fflush"), onExit: find("on_exit"),
		cxaFinalize: find("__cxa_finalize"), callTLSDestructors: find("__call_tls_dtors"),
		calloc: find("calloc"), strdup: find("strdup"), environ: find("environ"),
		sigaction: find("sigaction"), getpid: find("getpid"),
	}
	return c, missing
})

func (c *libc) flush()               { purego.SyscallN(c.fflush, 0) }
func (c *libc) runExitHandlers()     { purego.SyscallN(c.cxaFinalize, 0) }
func (c *libc) destroyThreadLocals() { purego.SyscallN(c.callTLSDestructors) }

// mainArguments returns arguments that live as long as the process.
func (c *libc) mainArguments(args []string) (argc, argv, envp uintptr) {
	argv, _, _ = purego.SyscallN(c.calloc, uintptr(len(args)+1), unsafe.Sizeof(uintptr(0)))
	pointers := unsafe.Slice(native.Pointer[uintptr](argv), len(args))
	for i, arg := range args {
		pointers[i], _, _ = purego.SyscallN(c.strdup, uintptr(unsafe.Pointer(native.CString(arg))))
	}
	return uintptr(len(args)), argv, *native.Pointer[uintptr](c.environ)
}

// divertExit has exit call handle. If that returns true, the exit never proceeds.
func (c *libc) divertExit(handle func(status int32) bool) {
	handler := purego.NewCallback(func(status int32) {
		if handle(status) {
			select {}
		}
	})
	purego.SyscallN(c.onExit, handleUnlessForked, handler)
}

// interrupt cuts a thread's sleep short, with a signal whose handler does nothing.
func (c *libc) interrupt(thread int) {
	const onStack, restart = 0x08000000, 0x10000000 // SA_ONSTACK and SA_RESTART
	action := struct {
		_        structs.HostLayout
		handler  uintptr
		mask     [16]uint64
		flags    int32
		restorer uintptr
	}{handler: c.getpid, flags: onStack | restart}
	purego.SyscallN(c.sigaction, uintptr(unix.SIGWINCH), uintptr(unsafe.Pointer(&action)), 0)
	_ = unix.Tgkill(os.Getpid(), thread, unix.SIGWINCH) // it may have ended
}

// linkMap is the public start of struct link_map, which stands for a loaded object.
type linkMap struct {
	_                   structs.HostLayout
	base, name, dynamic uintptr
}

// Requests of dlinfo and dladdr1, from dlfcn.h.
const (
	infoLinkMap    = 2
	addressSymbol  = 1
	addressLinkMap = 2
)

func (c *libc) linkMap(library *native.Library) (*linkMap, error) {
	var address uintptr
	if failed, _, _ := purego.SyscallN(c.dlinfo, library.Handle, infoLinkMap, uintptr(unsafe.Pointer(&address))); int32(failed) != 0 {
		return nil, errors.New("dlinfo does not know the library that was just opened")
	}
	return native.Pointer[linkMap](address), nil
}

// definition returns the object that holds a symbol's address, or nil.
func (c *libc) definition(address uintptr) (owner *linkMap, isData bool) {
	ask := func(request uintptr) (answer uintptr) {
		var info [4]uintptr // Dl_info
		purego.SyscallN(c.dladdr1, address, uintptr(unsafe.Pointer(&info)), uintptr(unsafe.Pointer(&answer)), request)
		return answer
	}
	symbol := native.Pointer[elf.Sym64](ask(addressSymbol))
	return native.Pointer[linkMap](ask(addressLinkMap)), symbol != nil && elf.ST_TYPE(symbol.Info) == elf.STT_OBJECT
}

func (m *linkMap) describe() string {
	if m == nil || native.GoString(m.name) == "" {
		return "something else in the process"
	}
	return "its dependency " + native.GoString(m.name)
}

// finalizers returns the functions that unloading the object would call, in order.
func (m *linkMap) finalizers() []uintptr {
	values := map[elf.DynTag]uintptr{}
	for at := m.dynamic; ; at += unsafe.Sizeof(elf.Dyn64{}) {
		entry := native.Pointer[elf.Dyn64](at)
		if elf.DynTag(entry.Tag) == elf.DT_NULL {
			break
		}
		values[elf.DynTag(entry.Tag)] = uintptr(entry.Val)
	}
	var functions []uintptr
	if offset, ok := values[elf.DT_FINI]; ok {
		functions = append(functions, m.base+offset)
	}
	if offset, ok := values[elf.DT_FINI_ARRAY]; ok {
		count := values[elf.DT_FINI_ARRAYSZ] / unsafe.Sizeof(uintptr(0))
		functions = append(functions, unsafe.Slice(native.Pointer[uintptr](m.base+offset), count)...)
	}
	slices.Reverse(functions)
	return functions
}
