package crash

import (
	"slices"
	"structs"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/process/unwind"
)

var crashSignals = []unix.Signal{
	unix.SIGSEGV, unix.SIGBUS, unix.SIGFPE, unix.SIGILL, unix.SIGABRT, unix.SIGTRAP, unix.SIGSYS,
}

// delivery is a thread's last signal, kept in case it turns out to be fatal.
type delivery struct {
	Signal
	registers unwind.Registers
}

// signalInfo is the start of the kernel's siginfo_t.
type signalInfo struct {
	_               structs.HostLayout
	number, _, code int32
	address         uint64
	_               [104]byte
}

// enteredHandler is the si_code of the stop that ends a step into a signal handler.
const enteredHandler = int32(unix.SIGTRAP)

// readDelivery fails only if the thread has been killed.
func readDelivery(thread int) (info signalInfo, registers unix.PtraceRegs, ok bool) {
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GETSIGINFO, uintptr(thread), 0, uintptr(unsafe.Pointer(&info)), 0, 0)
	ok = errno == 0 && unix.PtraceGetRegs(thread, &registers) == nil
	return info, registers, ok
}

// signalled notes a signal that is about to be delivered, and says how to resume.
func (t *Tracer) signalled(thread int, number unix.Signal) (request int, deliver unix.Signal) {
	info, raw, ok := readDelivery(thread)
	if number == systemCallStop {
		return unix.PTRACE_CONT, 0
	}
	if !ok {
		return unix.PTRACE_CONT, number
	}
	if number == detachSignal && info.code == detachCode || isRelease(number, info) {
		t.detach()
		return unix.PTRACE_CONT, 0
	}
	if !slices.Contains(crashSignals, number) {
		t.lastOther = &delivery{Signal{Number: number, Code: info.code}, unwind.FromPtrace(&raw)}
		t.undoInterruption(thread, number, &raw)
		return unix.PTRACE_CONT, number
	}
	previous := t.signals[thread]
	if number == unix.SIGTRAP && info.code == enteredHandler {
		if previous != nil && previous.Access == "" {
			previous.Access = accessKind(thread, &raw)
		}
		return unix.PTRACE_CONT, 0
	}

	registers := unwind.FromPtrace(&raw)
	// A handler that gives up raises the signal again, and the kernel does when
	// there is no stack for the handler. Neither tells anything new.
	if previous != nil && previous.Number == number &&
		(info.code <= 0 || info.code == sentByKernel && registers.PC == previous.registers.PC) {
		t.latest = previous
		return unix.PTRACE_CONT, number
	}

	s := &delivery{Signal{Number: number, Code: info.code, Address: info.address}, registers}
	t.signals[thread], t.latest = s, s
	if !s.hasAddress() {
		return unix.PTRACE_CONT, number
	}
	s.StackOverflow = number == unix.SIGSEGV && nearStackPointer(info.address, registers.SP())
	if info.address == registers.PC {
		s.Access = "call"
	}
	return enterHandler, number
}

// nearStackPointer allows for a push below the pointer, and for a large frame above it.
func nearStackPointer(address, pointer uint64) bool {
	const below, above = 4 << 10, 64 << 10
	return address+below >= pointer && address < pointer+above
}
