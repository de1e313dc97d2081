package crash

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/process/sandbox"
)

// The processes that a confined plugin starts are traced too, but not for
// stacks. It lets each fork be counted as it happens, keeps the sandbox from
// causing EINTR in them, and has the kernel kill them if the reaper dies.
const followForks = unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK

// sentToThread is SI_TKILL, the si_code of a signal from tgkill.
const sentToThread = -6

// inDescendant reports whether a traced thread belongs to another process.
func (t *Tracer) inDescendant(thread int) bool {
	return errors.Is(unix.Tgkill(t.pid, thread, 0), unix.ESRCH)
}

func (t *Tracer) resumeDescendant(thread int, status unix.WaitStatus) {
	t.descendants[thread] = true
	request, signal := unix.PTRACE_CONT, unix.Signal(0)
	switch event := status >> 16; {
	case t.reported || t.ending.Killed || t.detaching:
		_ = unix.Kill(thread, unix.SIGKILL)
	case event == 0:
		signal = status.StopSignal()
		info, registers, ok := readDelivery(thread)
		if !ok {
			break
		}
		t.undoInterruption(thread, signal, &registers)
		if isRelease(signal, info) {
			request, signal = unix.PTRACE_DETACH, 0
			t.threadEnded(thread)
		}
	case event == unix.PTRACE_EVENT_STOP && status.StopSignal() != unix.SIGTRAP:
		request = unix.PTRACE_LISTEN // stays stopped, as it would untraced
	}
	t.continueThread(request, thread, signal)
}

// isRelease recognises the sandbox's request to let a leak check trace the thread.
func isRelease(signal unix.Signal, info signalInfo) bool {
	sender := int32(info.address)
	return signal == sandbox.ReleaseSignal && info.code == sentToThread && int(sender) == os.Getpid()
}

func isFork(status unix.WaitStatus) bool {
	event := status >> 16
	return event == unix.PTRACE_EVENT_FORK || event == unix.PTRACE_EVENT_VFORK || event == unix.PTRACE_EVENT_CLONE
}

// hasTracees reports whether the calling thread still traces anything.
func hasTracees() bool {
	var info unix.Siginfo
	return unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WALL|unix.WNOTHREAD, nil) == nil
}
