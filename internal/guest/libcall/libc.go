package libcall

import (
	"errors"
	"os"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/hiploader/hiploader/internal/sys/dl"
)

// libc holds the addresses of what this package needs of the GNU C library.
type libc struct {
	self, getAttributes, getStack, freeAttributes                      uintptr
	dladdr1, fflush, onExit, cxaFinalize, callTLSDestructors, environ  uintptr
	sigaction, getpid, setStackSize, setThreadDefaults, cxaAtQuickExit uintptr
}

var openLibc = sync.OnceValues(func() (*libc, error) {
	var missing error
	find := func(name string) uintptr {
		address, err := dl.Process.Symbol(name)
		missing = errors.Join(missing, err)
		return address
	}
	ownPID, libcExit = uintptr(os.Getpid()), find("exit")
	c := &libc{
		dladdr1: find("dladdr1"), fflush: find("fflush"), onExit: find("on_exit"),
		cxaFinalize: find("__cxa_finalize"), callTLSDestructors: find("__call_tls_dtors"),
		environ: find("environ"), cxaAtQuickExit: find("__cxa_at_quick_exit"),
		getpid: find("getpid"), setStackSize: find("pthread_attr_setstacksize"), setThreadDefaults: find("pthread_setattr_default_np"),
		self: find("pthread_self"), getAttributes: find("pthread_getattr_np"), getStack: find("pthread_attr_getstack"), freeAttributes: find("pthread_attr_destroy"),
		sigaction: find("__sigaction"), // the name that sanitizers do not intercept
	}
	return c, missing
})

func (c *libc) exit(status int32)     { purego.SyscallN(libcExit, uintptr(status)) }
func (c *libc) atQuickExit(f uintptr) { purego.SyscallN(c.cxaAtQuickExit, f, 0) }
func (c *libc) flush()                { purego.SyscallN(c.fflush, 0) }
func (c *libc) runOlderExitHandlers() { purego.SyscallN(c.cxaFinalize, 0) }
func (c *libc) destroyThreadLocals()  { purego.SyscallN(c.callTLSDestructors) }

// keptArguments are in Go's memory, where a leak check does not take them for the library's.
var keptArguments []any

// mainArguments returns arguments that live as long as the process.
func (c *libc) mainArguments(args []string) (argc, argv, envp uintptr) {
	pointers := make([]uintptr, len(args)+1)
	for i, arg := range args {
		text := dl.CString(arg)
		pointers[i], keptArguments = uintptr(unsafe.Pointer(text)), append(keptArguments, text)
	}
	keptArguments = append(keptArguments, pointers)
	return uintptr(len(args)), uintptr(unsafe.Pointer(&pointers[0])), *dl.Pointer[uintptr](c.environ)
}

// divertExit makes exit call handle. If that returns true, the exit never proceeds.
func (c *libc) divertExit(handle func(status int32) bool) {
	handler := purego.NewCallback(func(status int32) {
		if handle(status) {
			parkThread()
		}
	})
	purego.SyscallN(c.onExit, handleUnlessForked, handler)
}

// noteStack tells handleUnlessForked where this thread's stack is. Its last quarter is seldom in use.
func (c *libc) noteStack() {
	var attributes [8]uint64 // pthread_attr_t
	self, _, _ := purego.SyscallN(c.self)
	purego.SyscallN(c.getAttributes, self, uintptr(unsafe.Pointer(&attributes)))
	purego.SyscallN(c.getStack, uintptr(unsafe.Pointer(&attributes)), uintptr(unsafe.Pointer(&stackStart)), uintptr(unsafe.Pointer(&stackSize)))
	purego.SyscallN(c.freeAttributes, uintptr(unsafe.Pointer(&attributes)))
	spareStack = (stackStart + stackSize/4) &^ 15
}

// setThreadStack sets the stack size of threads that start from now on.
func (c *libc) setThreadStack(bytes uintptr) {
	var attributes [8]uint64 // pthread_attr_t, which starts as zeros
	purego.SyscallN(c.setStackSize, uintptr(unsafe.Pointer(&attributes)), bytes)
	purego.SyscallN(c.setThreadDefaults, uintptr(unsafe.Pointer(&attributes)))
}
