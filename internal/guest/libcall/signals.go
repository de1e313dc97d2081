package libcall

import (
	"bytes"
	"debug/elf"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"structs"
	"sync"
	"time"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/sys/dl"
	"github.com/hiploader/hiploader/internal/sys/spin"
)

// signalAction is glibc's struct sigaction. Its zero value is the default action.
type signalAction struct {
	_        structs.HostLayout
	handler  uintptr
	mask     [16]uint64
	flags    int32
	restorer uintptr
}

func handledBy(handler uintptr) signalAction {
	const withContext, onStack, restart = 4, 0x08000000, 0x10000000 // SA_SIGINFO, SA_ONSTACK, SA_RESTART
	return signalAction{handler: handler, flags: withContext | onStack | restart}
}

func (c *libc) swapAction(signal unix.Signal, action signalAction) (old signalAction) {
	purego.SyscallN(c.sigaction, uintptr(signal), uintptr(unsafe.Pointer(&action)), uintptr(unsafe.Pointer(&old)))
	return old
}

// ignoreSignal is SIG_IGN. Setting it drops the signal wherever it is still pending.
const ignoreSignal = 1

// glibc keeps these for pthread_cancel and setuid, and lets no program block or handle them.
const cancelSignal, setIDSignal = 32, 33

// kernelAction is the kernel's struct sigaction, which starts with the handler.
type kernelAction [4]uintptr

// swapKernelAction does nothing for SIGKILL and SIGSTOP.
func swapKernelAction(signal unix.Signal, action kernelAction) (old kernelAction) {
	const maskBytes = 8
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(&action)), uintptr(unsafe.Pointer(&old)), maskBytes, 0, 0)
	return old
}

// defaultSignals removes Go's handlers, which ignore most signals that end a C
// program. Go keeps those for bad accesses, which it too treats as fatal.
func defaultSignals() (restore func()) {
	const lastSignal = 64
	actions := make([]kernelAction, lastSignal+1) // the zero value is the default
	swapAll := func() {
		for signal := unix.Signal(1); signal <= lastSignal; signal++ {
			if !slices.Contains(faultSignals, signal) && signal != cancelSignal && signal != setIDSignal {
				actions[signal] = swapKernelAction(signal, actions[signal])
			}
		}
	}
	swapAll()
	return swapAll
}

var faultSignals = []unix.Signal{unix.SIGSEGV, unix.SIGBUS, unix.SIGFPE}

// keepFaultHandlersFromChildren lets a forked child die of a bad access. Go's handler would make that exit status 2.
var keepFaultHandlersFromChildren = sync.OnceFunc(func() {
	for _, signal := range faultSignals {
		action := swapKernelAction(signal, kernelAction{})
		faultHandlers[signal], action[0] = action[0], faultUnlessForked
		swapKernelAction(signal, action)
	}
})

// goThreadMask blocks every signal but setIDSignal.
const goThreadMask uint64 = 0xfffffffefffbfeff

// setMask sets the signals that this thread blocks.
func setMask(mask uint64) {
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &unix.Sigset_t{Val: [16]uint64{mask}}, nil) // the arguments are valid
}

// usesSignals reports whether the object, or one loaded with it, imports a function
// after which it matters which thread receives a signal that is sent to the process.
func usesSignals(object *dl.LinkMap) bool {
	endings := []string{"signal", "sigaction", "sigset", "sighold", "sigprocmask", "sigmask", "sigqueue", "kill", "killpg"}
	for ; object != nil; object = object.Next {
		if strings.Contains(object.Path(), "/libstdc++") {
			continue // it imports none, and has many names to search
		}
		values := object.Tags()
		names := dl.Bytes(values[elf.DT_STRTAB], int(values[elf.DT_STRSZ]))
		if slices.ContainsFunc(endings, func(name string) bool { return bytes.Contains(names, []byte(name+"\x00")) }) {
			return true
		}
	}
	return false
}

// maskGoThreads leaves the signals that are sent to the process to the library's
// threads, as in a C program. Go's would take those that the library has blocked,
// and run its handlers late.
func (c *call) maskGoThreads() {
	startSpareThreads()
	growStack(0)

	const signal = unix.SIGSTKFLT // Go never blocks it
	old := c.libc.swapAction(signal, handledBy(maskHandler))
	// Go may still be starting a thread, so the threads are listed again until all have the mask.
	masked := fmt.Sprintf("\nSigBlk:\t%016x", goThreadMask)
	for deadline, sent := time.Now().Add(time.Second), true; sent && time.Now().Before(deadline); {
		_, others := c.threads()
		sent = false
		for _, thread := range others {
			if status := statusOf(thread); status != "" && !strings.Contains(status, masked) {
				sent = unix.Tgkill(os.Getpid(), thread, signal) == nil || sent
			}
		}
		if sent {
			spin.Nap(50 * time.Microsecond)
		}
	}
	c.libc.swapAction(signal, signalAction{handler: ignoreSignal})
	c.libc.swapAction(signal, old)
}

// startSpareThreads leaves Go so many idle threads that it need not start
// another, which would not inherit a mask.
func startSpareThreads() {
	count := runtime.GOMAXPROCS(0) + 8
	var running, finished sync.WaitGroup
	running.Add(count)
	for range count {
		finished.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			running.Done()
			running.Wait()
		})
	}
	finished.Wait()
}

// growStack makes room on this goroutine's stack for a C signal handler that
// interrupts a HIP call. The host has told Go not to shrink stacks.
//
//go:noinline
func growStack(index int) byte {
	var room [120 << 10]byte
	room[index]++
	return room[0]
}
