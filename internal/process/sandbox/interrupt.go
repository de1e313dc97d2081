package sandbox

import (
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/sys/procfs"
)

// Interrupted is the kernel's ERESTARTSYS. When it delivers the signal, it restarts
// the call or, for a handler without SA_RESTART, fails it with EINTR.
const Interrupted unix.Errno = 512

// WaitsOnlyForBroker reports whether a thread's system call is one that a signal
// could not have interrupted without the sandbox.
func WaitsOnlyForBroker(thread, number int, args [6]uint64) bool {
	if architecture == nil {
		return false
	}
	name := architecture.SyscallNumbers[number]
	if at, ok := fileCalls[name]; ok {
		return name != "creat" && at.value == none || !waitsForFIFO(&call{thread: uint32(thread), args: args}, at)
	}
	_, attribute := attributeCalls[name]
	// connect is left out: where the network is allowed, it may really be interrupted.
	return attribute || slices.Contains(signalCalls, name) || name == "prctl" || name == "ptrace"
}

// waitsForFIFO reports an open that waits for a FIFO's other end.
func waitsForFIFO(c *call, at operands) bool {
	if at.value != none && c.args[at.value]&(unix.O_NONBLOCK|unix.O_RDWR) != 0 {
		return false
	}
	where, err := new(broker).locate(c, at)
	if err != nil {
		return false
	}
	var info unix.Stat_t
	path := where.resolve()
	return !unnamed(path) && unix.Stat(path, &info) == nil && info.Mode&unix.S_IFMT == unix.S_IFIFO
}

// awaitWriter ends the open of a FIFO as the kernel would: once that has a writer, or for a signal.
func (b *broker) awaitWriter(c *call, fifo, flags int) {
	defer blockSignals()()
	var probe [2]int
	if unix.Pipe2(probe[:], unix.O_CLOEXEC) == nil {
		defer unix.Close(probe[0])
		defer unix.Close(probe[1])
		for ; b.listener.pending(c); time.Sleep(time.Millisecond) {
			caller := procfs.ReadStatus(int(c.thread))
			// tee consumes nothing, and returns 0 only for an empty FIFO without a writer.
			if n, _ := unix.Tee(fifo, probe[1], 1, unix.SPLICE_F_NONBLOCK); n != 0 {
				break
			}
			if n, _ := unix.Poll([]unix.PollFd{{Fd: int32(fifo)}}, 0); n > 0 {
				break // a writer has come and gone
			}
			// The caller's sleep turns uninterruptible when a signal picks this thread, and not another.
			if caller.Uninterruptible() && caller.Signalled() {
				unix.Close(fifo)
				b.listener.respond(c, finish(Interrupted))
				return
			}
		}
	}
	b.listener.respond(c, b.listener.addFd(c, fifo, flags))
}
