package libcall

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/sys/procfs"
	"github.com/hiploader/hiploader/internal/sys/spin"
)

// busyThreadLimit is how long threads that keep running are waited for.
const busyThreadLimit = 250 * time.Millisecond

// leftThreads returns the native threads that have started since dlopen and
// still live. It gives those that can run the time to do so.
func (c *call) leftThreads() (left []int) {
	deadline := time.Now().Add(busyThreadLimit)
	for _, thread := range procfs.Threads(os.Getpid()) {
		if thread == unix.Gettid() || slices.Contains(c.earlierThreads, thread) {
			continue
		}
		for isBusy(thread) && time.Now().Before(deadline) {
			// time.Sleep would keep Go's own threads busy.
			spin.Nap(100 * time.Microsecond)
		}
		if isNative(thread) {
			left = append(left, thread)
		}
	}
	return left
}

// wakeThreads lets a thread that is inside an unloaded library crash now.
// Otherwise the verdict would depend on whether it ran before the process ended.
func (c *call) wakeThreads() {
	left := c.leftThreads()
	for _, thread := range left {
		c.libc.interrupt(thread)
	}
	if len(left) > 0 {
		c.leftThreads()
	}
}

// isBusy reports whether a thread can run, or is on its way to a crash.
func isBusy(thread int) bool {
	if status := statusOf(thread); status == "" || !strings.Contains(status, "\nState:\tS") {
		return status != ""
	}
	switch pc, alive := waitingAt(thread); {
	case !alive:
		return false
	case pc == 0:
		return true
	case runtime.FuncForPC(pc) == nil:
		return false
	}
	// A native thread that has crashed sleeps in Go's handler before it ends the
	// process. Unlike Go's own threads it blocks signals, up to the very last.
	return strings.Contains(statusOf(thread), "\nSigBlk:\tf")
}

// isNative reports whether a thread is neither gone nor waiting in Go's code.
func isNative(thread int) bool {
	pc, alive := waitingAt(thread)
	return alive && runtime.FuncForPC(pc) == nil
}

// statusOf is empty for a thread that is gone.
func statusOf(thread int) string {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/self/task/%d/status", thread))
	return string(status)
}

// waitingAt is a thread's program counter, or 0 if it is running.
func waitingAt(thread int) (pc uintptr, alive bool) {
	// The last word is the program counter, or "running".
	call, err := os.ReadFile(fmt.Sprintf("/proc/self/task/%d/syscall", thread))
	words := strings.TrimSpace(string(call))
	address, _ := strconv.ParseUint(words[strings.LastIndex(words, " ")+1:], 0, 64)
	return uintptr(address), err == nil
}
