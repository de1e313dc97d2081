// Package crash finds out why a process died. The reaper runs a Tracer, which
// gives an Ending; the host turns that into a fault with a message and a stack.
package crash

import (
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
)

// Ending describes how a process ended. Where ptrace is forbidden, only Status
// and Killed are set.
type Ending struct {
	Status unix.WaitStatus
	Killed bool // by Tracer.Kill

	Signal    *Signal        // that it crashed on
	Frames    []driver.Frame // where it crashed, exited or was stuck
	Unflushed []byte         // left in the buffer of C's stdout

	Suspended         bool // it had been stopped by a signal
	ClosedDescriptors bool // it had closed descriptors that were not its own
}

// Signal is a fatal signal as the kernel first delivered it.
type Signal struct {
	Number        unix.Signal
	Code          int32 // si_code
	Address       uint64
	Access        string // "read", "write", "call" or unknown
	StackOverflow bool
	InKernel      bool // it happened in a kernel on the CPU device
}

// sentByKernel is the si_code of a fault that has no address.
const sentByKernel = 0x80

// hasAddress reports whether Address is that of a bad access.
func (s *Signal) hasAddress() bool {
	return (s.Number == unix.SIGSEGV || s.Number == unix.SIGBUS) && s.Code > 0 && s.Code != sentByKernel
}
