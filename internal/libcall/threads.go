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

	"github.com/hiploader/hiploader/internal/procfs"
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
			_ = unix.Nanosleep(&unix.Timespec{Nsec: 100_000}, nil)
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

// isBusy reports whether a thread is neither asleep nor gone.
func isBusy(thread int) bool {
	status := procfs.ReadTable(fmt.Sprintf("/proc/self/task/%d/status", thread))
	return status != "" && !strings.Contains(string(status), "\nState:\tS")
}

// isNative reports whether a thread is neither gone nor waiting in Go's code.
func isNative(thread int) bool {
	// The last word is the program counter, or "running".
	call, err := os.ReadFile(fmt.Sprintf("/proc/self/task/%d/syscall", thread))
	if err != nil {
		return false
	}
	words := strings.TrimSpace(string(call))
	pc, _ := strconv.ParseUint(words[strings.LastIndex(words, " ")+1:], 0, 64)
	return runtime.FuncForPC(uintptr(pc)) == nil
}
