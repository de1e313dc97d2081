package libcall

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/sys/dl"
	"github.com/hiploader/hiploader/internal/sys/procfs"
	"github.com/hiploader/hiploader/internal/sys/spin"
)

// busyThreadLimit is how long threads that keep running are waited for.
const busyThreadLimit = 250 * time.Millisecond

// threadName marks the calling thread and the threads that it starts, which inherit it.
const threadName = "library"

// startThread runs work on a thread that nothing else ever uses, and that can
// end by pthread_exit. The process's first thread cannot, as it did not start in libc.
func (c *call) startThread(work func()) {
	unusable, started := []int{os.Getpid()}, func() {}
	// Without a stack limit glibc gives a thread only 2 MiB, where main would have any amount.
	if limit := (unix.Rlimit{}); unix.Getrlimit(unix.RLIMIT_STACK, &limit) == nil && limit.Cur == unix.RLIM_INFINITY {
		c.libc.setThreadStack(1 << 30)
		unusable, started = procfs.Threads(os.Getpid()), func() { c.libc.setThreadStack(8 << 20) }
	}
	found := make(chan struct{})
	var try func()
	try = func() {
		runtime.LockOSThread()
		if slices.Contains(unusable, unix.Gettid()) {
			go try()
			<-found
			runtime.UnlockOSThread()
			return
		}
		started()
		c.thread, c.earlierThreads = unix.Gettid(), procfs.Threads(os.Getpid())
		close(found)
		_ = unix.Prctl(unix.PR_SET_NAME, uintptr(unsafe.Pointer(dl.CString(threadName))), 0, 0, 0) // the arguments are valid
		setMask(0)
		work()
		parkThread()
	}
	go try()
	<-found
}

// parkThread keeps this thread for good. If it ended, it would run destructors
// of thread-specific data that may have been unloaded.
func parkThread() {
	setMask(goThreadMask)
	select {}
}

// threads sorts the process's threads, other than the calling one, into those
// that the library started and the rest.
func (c *call) threads() (own, others []int) {
	name := func(thread int) string {
		name, _ := os.ReadFile(fmt.Sprintf("/proc/self/task/%d/comm", thread))
		return string(name)
	}
	goName := sync.OnceValue(func() string { return name(os.Getpid()) })
	for _, thread := range procfs.Threads(os.Getpid()) {
		switch {
		case thread == c.thread:
		case slices.Contains(c.earlierThreads, thread) || name(thread) == goName():
			others = append(others, thread)
		default:
			own = append(own, thread)
		}
	}
	return own, others
}

func isAlive(thread int) bool {
	_, err := os.Stat(fmt.Sprintf("/proc/self/task/%d", thread))
	return !errors.Is(err, os.ErrNotExist)
}

// leftThreads returns the native threads that have started since dlopen and
// still live. It gives those that can run the time to do so.
func (c *call) leftThreads() (left []int) {
	deadline := time.Now().Add(busyThreadLimit)
	own, _ := c.threads()
	for _, thread := range own {
		if thread == unix.Gettid() {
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
// A signal ends a sleep. A timed wait for a lock would go on, so it is made to time out.
func (c *call) wakeThreads() {
	left := c.leftThreads()
	var waiters, sleepers []int
	for _, thread := range left {
		if strings.HasPrefix(systemCallOf(thread), fmt.Sprint(unix.SYS_FUTEX, " ")) {
			waiters = append(waiters, thread) // a wait without a timeout is restarted, and never sees EINTR
		} else {
			sleepers = append(sleepers, thread)
		}
	}
	c.interrupt(sleepers, c.libc.getpid) // which does nothing
	c.interrupt(waiters, timeOutHandler)
}

// interrupt runs a signal handler on the threads, and waits for what follows. It uses
// the signal of pthread_cancel, which glibc lets no thread block.
func (c *call) interrupt(threads []int, handler uintptr) {
	if len(threads) == 0 {
		return
	}
	// Nor does glibc let anyone handle it, so its action is copied from another signal's.
	usual := c.libc.swapAction(unix.SIGWINCH, handledBy(handler))
	old := swapKernelAction(cancelSignal, swapKernelAction(unix.SIGWINCH, kernelAction{}))
	c.libc.swapAction(unix.SIGWINCH, usual)
	for _, thread := range threads {
		_ = unix.Tgkill(os.Getpid(), thread, cancelSignal) // it may have ended
	}
	c.leftThreads()
	swapKernelAction(cancelSignal, kernelAction{ignoreSignal})
	swapKernelAction(cancelSignal, old)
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
	words := systemCallOf(thread)
	address, _ := strconv.ParseUint(words[strings.LastIndex(words, " ")+1:], 0, 64)
	return uintptr(address), words != ""
}

// systemCallOf is "running", or the number of the call that a thread waits in, its
// arguments and last the program counter. It is empty for a thread that is gone.
func systemCallOf(thread int) string {
	call, _ := os.ReadFile(fmt.Sprintf("/proc/self/task/%d/syscall", thread))
	return strings.TrimSpace(string(call))
}
