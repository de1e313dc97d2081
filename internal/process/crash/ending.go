// Package crash follows a plugin process to its end, and explains that end.
// The reaper traces the process; the host turns the Ending into a fault.
package crash

import (
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
)

// Ending is what is known of a process's last moment. Where tracing is
// forbidden, only Status and Killed are.
type Ending struct {
	Status unix.WaitStatus
	Killed bool // by our own Kill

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
	InKernel      bool // of the CPU device
}

// sentByKernel is the si_code of a fault that has no address.
const sentByKernel = 0x80

// hasAddress reports whether Address is that of a bad access.
func (s *Signal) hasAddress() bool {
	return (s.Number == unix.SIGSEGV || s.Number == unix.SIGBUS) && s.Code > 0 && s.Code != sentByKernel
}
