package crash

import "golang.org/x/sys/unix"

// enterHandler does not stop in the handler: reads and writes are not told apart here.
const enterHandler = unix.PTRACE_CONT

func systemCall(r *unix.PtraceRegs) int { return int(r.Regs[8]) }

func accessKind(int, *unix.PtraceRegs) string { return "" }

// restartWatchedCall has nothing to change: this kernel port settles a restart
// before the tracer sees the signal.
func restartWatchedCall(int, *unix.PtraceRegs) {}
