package crash

import "golang.org/x/sys/unix"

// enterHandler stops the thread again at the start of its signal handler,
// whose context alone tells a read from a write.
const enterHandler = unix.PTRACE_SINGLESTEP

func systemCall(r *unix.PtraceRegs) int { return int(r.Orig_rax) }

// accessKind reads the page fault's error code from a handler's third argument.
func accessKind(thread int, r *unix.PtraceRegs) string {
	const errorCodeOffset, writeBit = 192, 2 // uc_mcontext.gregs[REG_ERR]
	var code [1]byte
	if _, err := unix.PtracePeekData(thread, uintptr(r.Rdx+errorCodeOffset), code[:]); err != nil {
		return ""
	}
	if code[0]&writeBit != 0 {
		return "write"
	}
	return "read"
}

func callArguments(r *unix.PtraceRegs) [6]uint64 {
	return [6]uint64{r.Rdi, r.Rsi, r.Rdx, r.R10, r.R8, r.R9}
}

// callError is the error of the system call that the thread is returning from, or 0.
func callError(r *unix.PtraceRegs) unix.Errno {
	if systemCall(r) < 0 || int64(r.Rax) >= 0 {
		return 0
	}
	return unix.Errno(-r.Rax)
}

func setCallError(thread int, r *unix.PtraceRegs, errno unix.Errno) {
	r.Rax = -uint64(errno)
	_ = unix.PtraceSetRegs(thread, r) // fails only if the thread has been killed
}

// olderWaits are the calls of neverRestarted that newer architectures lack.
var olderWaits = map[int]timeout{unix.SYS_EPOLL_WAIT: {milliseconds, 3, 0}}
