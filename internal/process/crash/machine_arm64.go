package crash

import "golang.org/x/sys/unix"

// enterHandler does not stop in the handler: reads and writes are not told apart here.
const enterHandler = unix.PTRACE_CONT

func systemCall(r *unix.PtraceRegs) int { return int(r.Regs[8]) }

func accessKind(int, *unix.PtraceRegs) string { return "" }

func callArguments(r *unix.PtraceRegs) [6]uint64 { return [6]uint64(r.Regs[:6]) }

// callError leaves every call as it is: this kernel port settles a restart, and
// overwrites the first argument, before the tracer sees the signal.
func callError(*unix.PtraceRegs) unix.Errno { return 0 }

func setCallError(int, *unix.PtraceRegs, unix.Errno) {}

var olderWaits map[int]timeout
