package libcall

import (
	"errors"
	"os"
	"structs"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/sys/dl"
)

// libc holds the addresses of what this package needs of the GNU C library.
type libc struct {
	dladdr1, fflush, onExit, cxaFinalize, callTLSDestructors, calloc, strdup, environ uintptr
	sigaction, getpid                                                                 uintptr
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
	pointers := unsafe.Slice(dl.Pointer[uintptr](argv), len(args))
	for i, arg := range args {
		pointers[i], _, _ = purego.SyscallN(c.strdup, uintptr(unsafe.Pointer(dl.CString(arg))))
	}
	return uintptr(len(args)), argv, *dl.Pointer[uintptr](c.environ)
}

// divertExit makes exit call handle. If that returns true, the exit never proceeds.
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
