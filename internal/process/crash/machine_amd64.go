package crash

import (
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/process/sandbox"
)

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

// restartWatchedCall keeps a signal from failing a call, such as open, that is
// interruptible only because it waits for the sandbox's seccomp listener.
func restartWatchedCall(thread int, r *unix.PtraceRegs) {
	const restartIfAsked, restartAlways = -512, -513 // ERESTARTSYS, ERESTARTNOINTR
	if result := int64(r.Rax); result == restartIfAsked && sandbox.Brokered(systemCall(r)) {
		result = restartAlways
		r.Rax = uint64(result)
		_ = unix.PtraceSetRegs(thread, r) // fails only if the thread has been killed
	}
}
