package sandbox

import (
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/sys/procfs"
)

// ReleaseSignal, sent by the reaper to a thread that it traces, makes the tracer
// let that thread go. No thread can block it.
const ReleaseSignal = unix.SIGSTOP

// checkTrace allows what a leak check does: its helper traces the process that started it.
func (b *broker) checkTrace(c *call) response {
	request, target := c.args[0], int(int32(c.args[1]))
	parent, _ := procfs.Parent(int(c.thread))
	if request == unix.PTRACE_TRACEME || parent == os.Getpid() || unix.Tgkill(parent, target, 0) != nil || b.checkProgram(target) != nil {
		return finish(unix.EPERM)
	}
	// A thread can have only one tracer. The reaper lets go of a process that it started itself all at once.
	if request == unix.PTRACE_ATTACH && tracedByReaper(target) {
		threads := []int{target}
		if grandparent, _ := procfs.Parent(parent); grandparent == os.Getpid() {
			threads = procfs.Threads(parent)
		}
		_ = unix.Tgkill(parent, target, ReleaseSignal) // it may have ended
		for deadline := time.Now().Add(time.Second); slices.ContainsFunc(threads, tracedByReaper) && time.Now().Before(deadline); {
			time.Sleep(100 * time.Microsecond)
		}
	}
	return proceed
}

func tracedByReaper(thread int) bool {
	return unix.Tgkill(os.Getpid(), int(procfs.ReadStatus(thread).Number("TracerPid")), 0) == nil
}
