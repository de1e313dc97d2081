package crash

import (
	"encoding/binary"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/process/sandbox"
	"github.com/hiploader/hiploader/internal/sys/procfs"
)

// The kernel's own errors, which it acts on when it has delivered a signal.
const (
	restartAlways        unix.Errno = 513 // ERESTARTNOINTR
	restartUnlessHandled unix.Errno = 514 // ERESTARTNOHAND
)

// systemCallStop is the signal of a stop at the start or the end of a call.
const systemCallStop = unix.SIGTRAP | 0x80

// timeout says how long a call may wait, and what it returns then.
type timeout struct {
	read     func(thread int, argument uint64) time.Duration // 0 or less for no limit
	argument int
	result   unix.Errno
}

var (
	receiving = timeout{socketOption(unix.SO_RCVTIMEO), 0, unix.EAGAIN}
	sending   = timeout{socketOption(unix.SO_SNDTIMEO), 0, unix.EAGAIN}
)

// neverRestarted lists the calls that fail with EINTR even for a signal without a handler.
// Those on a socket do so only if it has a timeout.
var neverRestarted = map[int]timeout{
	unix.SYS_EPOLL_PWAIT: {milliseconds, 3, 0}, unix.SYS_EPOLL_PWAIT2: {timespec, 3, 0}, unix.SYS_IO_GETEVENTS: {timespec, 4, 0},
	unix.SYS_RT_SIGTIMEDWAIT: {timespec, 2, unix.EAGAIN}, unix.SYS_SEMTIMEDOP: {timespec, 3, unix.EAGAIN},
	unix.SYS_SEMOP: {read: func(int, uint64) time.Duration { return 0 }},

	unix.SYS_READ: receiving, unix.SYS_READV: receiving, unix.SYS_RECVFROM: receiving, unix.SYS_RECVMSG: receiving,
	unix.SYS_RECVMMSG: receiving, unix.SYS_ACCEPT: receiving, unix.SYS_ACCEPT4: receiving,
	unix.SYS_WRITE: sending, unix.SYS_WRITEV: sending, unix.SYS_SENDTO: sending, unix.SYS_SENDMSG: sending,
	unix.SYS_SENDMMSG: sending, unix.SYS_SENDFILE: sending, unix.SYS_CONNECT: {sending.read, 0, unix.EINPROGRESS},
}

// restartedCall is a wait that the tracer follows to its end, so that a
// series of signals cannot renew its timeout for ever.
type restartedCall struct {
	since   time.Time // its first interruption; when it began is not known
	entered bool
}

// undoInterruption runs before a signal is delivered. It restarts a call that the
// signal would have left alone in a process that is neither confined nor traced:
// the kernel wakes a traced thread even for a signal that it ignores.
func (t *Tracer) undoInterruption(thread int, signal unix.Signal, r *unix.PtraceRegs) {
	switch callError(r) {
	case sandbox.Interrupted:
		if sandbox.WaitsOnlyForBroker(thread, systemCall(r), callArguments(r)) {
			setCallError(thread, r, restartAlways)
		}
	case unix.EINTR, restartUnlessHandled:
		limit, listed := neverRestarted[systemCall(r)]
		if !listed {
			limit, listed = olderWaits[systemCall(r)]
		}
		wait, again := t.restarted[thread]
		delete(t.restarted, thread)
		if !listed || !procfs.ReadStatus(thread).Ignores(signal) {
			return
		}
		if !again {
			wait.since = time.Now()
		} else if length := limit.read(thread, callArguments(r)[limit.argument]); length > 0 && time.Since(wait.since) >= length {
			setCallError(thread, r, limit.result)
			return
		}
		t.restarted[thread] = restartedCall{since: wait.since}
		setCallError(thread, r, restartUnlessHandled)
	}
}

// followRestart handles a systemCallStop. A restarted call is over unless it is interrupted again.
func (t *Tracer) followRestart(thread int) {
	var r unix.PtraceRegs
	if wait, ok := t.restarted[thread]; ok && !wait.entered {
		t.restarted[thread] = restartedCall{wait.since, true}
	} else if unix.PtraceGetRegs(thread, &r) != nil || callError(&r) != unix.EINTR {
		delete(t.restarted, thread)
	}
}

// continueThread ends a thread's stop.
func (t *Tracer) continueThread(request, thread int, signal unix.Signal) {
	if _, followed := t.restarted[thread]; followed && request == unix.PTRACE_CONT {
		request = unix.PTRACE_SYSCALL
	}
	_ = ptrace(request, thread, uintptr(signal)) // fails only if the thread has been killed
}

func milliseconds(_ int, count uint64) time.Duration {
	return time.Duration(int32(count)) * time.Millisecond
}

func timespec(thread int, address uint64) time.Duration {
	var length unix.Timespec
	data := make([]byte, binary.Size(length))
	_, _ = procfs.ReadMemory(thread, data, address) // a null pointer leaves 0
	_, _ = binary.Decode(data, binary.NativeEndian, &length)
	return time.Unix(min(length.Sec, 1<<40), length.Nsec).Sub(time.Unix(0, 0)) // which cannot overflow
}

func socketOption(name int) func(int, uint64) time.Duration {
	return func(thread int, descriptor uint64) time.Duration {
		process, err := unix.PidfdOpen(int(procfs.ReadStatus(thread).Number("Tgid")), 0)
		if err != nil {
			return 0
		}
		defer unix.Close(process)
		socket, err := unix.PidfdGetfd(process, int(descriptor), 0)
		if err != nil {
			return 0
		}
		defer unix.Close(socket)
		length, err := unix.GetsockoptTimeval(socket, unix.SOL_SOCKET, name)
		if err != nil {
			return 0
		}
		return time.Duration(length.Nano())
	}
}
