package procfs

import (
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Status is the state of a thread, and of its process.
type Status struct{ Table }

// ReadStatus takes the id of a thread or a process.
func ReadStatus(thread int) Status { return Status{ReadTable(fmt.Sprintf("/proc/%d/status", thread))} }

// Umask holds the permissions that a new file does not get.
func (s Status) Umask() uint32 { return uint32(s.bits("Umask", 8)) }

// Uninterruptible reports a sleep that no signal but SIGKILL ends.
func (s Status) Uninterruptible() bool { return strings.HasPrefix(s.text("State"), "D") }

// Ignores reports whether a signal has no effect, by choice or by default.
func (s Status) Ignores(signal unix.Signal) bool { return s.ignored()&(1<<(signal-1)) != 0 }

// Signalled reports whether a signal is pending that is neither blocked nor ignored.
func (s Status) Signalled() bool {
	return (s.bits("SigPnd", 16)|s.bits("ShdPnd", 16))&^s.bits("SigBlk", 16)&^s.ignored() != 0
}

func (s Status) ignored() uint64 {
	const byDefault = 1<<(unix.SIGCHLD-1) | 1<<(unix.SIGCONT-1) | 1<<(unix.SIGURG-1) | 1<<(unix.SIGWINCH-1)
	return s.bits("SigIgn", 16) | byDefault&^s.bits("SigCgt", 16)
}

func (s Status) bits(name string, base int) uint64 {
	bits, _ := strconv.ParseUint(s.text(name), base, 64)
	return bits
}
