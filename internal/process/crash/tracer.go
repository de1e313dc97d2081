package crash

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/process/unwind"
	"github.com/hiploader/hiploader/internal/sys/procfs"
)

// stuckThreadLimit is how long Kill waits for the stack of a thread that is
// held up in the kernel, as one in a GPU driver may be.
const stuckThreadLimit = 500 * time.Millisecond

// Tracer watches a child process with ptrace. The process stops only for
// signals and when a thread starts or ends, so running code is not slowed.
//
// A signal may be handled, so it is only noted. The stack is read when the
// process is known to be dying, at the stop that each thread makes before its
// memory is released.
type Tracer struct {
	pid     int
	process *os.Process
	canary  int
	ready   func()
	forked  func()
	report  func(Ending)
	gone    chan struct{}
	seized  map[int]bool // threads that have not stopped yet

	descendants map[int]bool          // traced threads of other processes
	restarted   map[int]restartedCall // by thread
	detaching   bool

	mu        sync.Mutex
	ending    Ending
	reported  bool
	awaited   map[int]bool      // threads whose stacks Kill still wants
	bestRank  int               // the rank of ending.Frames among those stacks
	signals   map[int]*delivery // by thread: several may crash at once
	latest    *delivery
	lastOther *delivery // of the signals that are no sign of a crash
	space     *unwind.Space
}

// These stand in for the canary of a process that is no plugin.
const (
	// Untraced makes a Tracer only wait for the exit status.
	Untraced = -1
	// Native says that the executable itself is the code under test, for which an exit is no fault.
	Native = -2
)

// Trace starts to follow a child. ready is called once all its threads are
// traced, and report as soon as it is certain to end. canary is a
// descriptor that the process should never close. If forked is not nil,
// descendants are traced too, and it is called for each new process or thread.
func Trace(pid, canary int, ready, forked func(), report func(Ending)) *Tracer {
	process, _ := os.FindProcess(pid) // cannot fail on Linux
	t := &Tracer{pid: pid, process: process, canary: canary, ready: sync.OnceFunc(ready), forked: forked, report: report, gone: make(chan struct{})}
	t.seized, t.descendants, t.signals = map[int]bool{}, map[int]bool{}, map[int]*delivery{}
	t.restarted = map[int]restartedCall{}
	go t.run()
	return t
}

// Gone is closed when the process has been reaped.
func (t *Tracer) Gone() <-chan struct{} { return t.gone }

// Kill ends the process. If asked, its Ending tells where it was stuck.
func (t *Tracer) Kill(wantStack bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.reported && !t.ending.Killed {
		t.ending.Killed = true
		if wantStack {
			t.awaited = map[int]bool{}
			for _, thread := range procfs.Threads(t.pid) {
				t.awaited[thread] = true
			}
			time.AfterFunc(stuckThreadLimit, func() {
				t.mu.Lock()
				defer t.mu.Unlock()
				t.finish(unix.WaitStatus(unix.SIGKILL))
			})
		} else {
			t.finish(unix.WaitStatus(unix.SIGKILL))
		}
	}
	_ = t.process.Kill() // it may have ended by itself
}

func (t *Tracer) run() {
	runtime.LockOSThread() // ptrace ties a process to one thread
	defer close(t.gone)
	defer func() {
		if !hasTracees() { // otherwise the thread ends, which kills them
			runtime.UnlockOSThread()
		}
	}()

	waitFor, options := t.pid, 0
	if t.canary != Untraced && t.seize(t.pid) {
		waitFor, options = -1, unix.WALL|unix.WNOTHREAD
	}
	for {
		if len(t.seized) == 0 {
			t.ready()
		}
		var status unix.WaitStatus
		thread, err := unix.Wait4(waitFor, &status, options, nil)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if errors.Is(err, unix.ECHILD) && waitFor != t.pid { // every thread has been detached
			waitFor, options = t.pid, 0
			continue
		}
		if t.forked != nil && isFork(status) {
			t.forked()
		}
		t.mu.Lock()
		if err != nil || thread == t.pid && !status.Stopped() {
			t.finish(status)
			_ = t.process.Release()
			t.mu.Unlock()
			return
		}
		switch {
		case !status.Stopped():
			t.threadEnded(thread)
		case status.StopSignal() == systemCallStop && !t.detaching:
			t.followRestart(thread)
			t.continueThread(unix.PTRACE_CONT, thread, 0)
		case t.inDescendant(thread):
			t.resumeDescendant(thread, status)
		default:
			t.resume(thread, status)
		}
		t.mu.Unlock()
	}
}

// seize starts to trace a thread, and those that it starts from now on. It may
// be starting one at this moment, so the search is repeated at its first stop.
func (t *Tracer) seize(thread int) bool {
	options := uintptr(unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_TRACEEXIT | unix.PTRACE_O_EXITKILL | unix.PTRACE_O_TRACESYSGOOD)
	if t.forked != nil {
		options |= followForks
	}
	if ptrace(unix.PTRACE_SEIZE, thread, options) != nil {
		return false // it is traced already, has ended, or tracing is forbidden
	}
	t.seized[thread] = true
	_ = ptrace(unix.PTRACE_INTERRUPT, thread, 0) // fails only if the thread has been killed
	return true
}

func (t *Tracer) resume(thread int, status unix.WaitStatus) {
	if t.seized[thread] {
		delete(t.seized, thread)
		for _, other := range procfs.Threads(t.pid) {
			t.seize(other)
		}
	}
	request, signal := unix.PTRACE_CONT, unix.Signal(0)
	switch event := status >> 16; event {
	case 0:
		request, signal = t.signalled(thread, status.StopSignal())
	case unix.PTRACE_EVENT_EXIT:
		t.exiting(thread)
	case unix.PTRACE_EVENT_STOP:
		t.ending.Suspended = status.StopSignal() != unix.SIGTRAP
		if t.ending.Suspended {
			request = unix.PTRACE_LISTEN // stays stopped, as it would untraced
		}
	}
	if t.detaching {
		request = unix.PTRACE_DETACH
	}
	t.continueThread(request, thread, signal)
}

func (t *Tracer) exiting(thread int) {
	var registers unix.PtraceRegs
	message, err := unix.PtraceGetEventMsg(thread)
	if t.reported || err != nil || unix.PtraceGetRegs(thread, &registers) != nil {
		return
	}
	status := unix.WaitStatus(message)
	switch {
	case status.Signaled() && status.Signal() == unix.SIGKILL && t.ending.Killed:
		t.considerStuck(thread, unwind.FromPtrace(&registers))
		t.threadEnded(thread)
	case status.Signaled():
		t.inspect(thread)
		for _, fatal := range []*delivery{t.latest, t.lastOther} {
			if fatal != nil && fatal.Number == status.Signal() {
				t.recordCrash(fatal)
			}
		}
		t.finish(status)
	case systemCall(&registers) == unix.SYS_EXIT_GROUP && t.canary != Native:
		t.inspect(thread)
		at := unwind.FromPtrace(&registers)
		if own := t.signals[thread]; own != nil && status.ExitStatus() == goFatalStatus &&
			t.space.InProgram(at.PC) && !t.space.InProgram(own.registers.PC) {
			t.recordCrash(own) // Go's handler has given up on a signal from native code
		} else {
			t.ending.Frames = t.space.Walk(at).Frames()
		}
		t.finish(status)
	}
}

// inspect reads what is the same for all threads, once.
func (t *Tracer) inspect(thread int) {
	if t.space == nil {
		t.space = unwind.Open(thread)
		t.ending.Unflushed = t.space.Unflushed()
		_, err := os.Lstat(fmt.Sprintf("/proc/%d/fd/%d", thread, t.canary))
		t.ending.ClosedDescriptors = errors.Is(err, os.ErrNotExist) && t.canary != Native
		if t.canary == Native {
			t.space.IncludeProgram()
		}
	}
	t.space.Thread = thread
}

func (t *Tracer) recordCrash(s *delivery) {
	calls := t.space.Walk(s.registers)
	s.InKernel = calls.InKernel()
	t.ending.Signal, t.ending.Frames = &s.Signal, calls.Frames()
}

// considerStuck keeps the most useful stack of a killed process: one that runs the user's code,
// else one that waits in it. Among equals the oldest thread wins.
func (t *Tracer) considerStuck(thread int, registers unwind.Registers) {
	const running, waiting, elsewhere = 3 << 32, 2 << 32, 1 << 32
	t.inspect(thread)
	if t.bestRank > waiting || !t.space.HasUserCode() {
		return
	}
	calls := t.space.Walk(registers)
	if !calls.HasUserCode() {
		return
	}
	frames := calls.Frames()
	rank := waiting - thread
	switch unwind.UserFrame(frames) {
	case -1:
		if len(calls) < unwind.MaxDepth {
			return
		}
		rank = elsewhere - thread // so deep in a library that the user's code is beyond MaxDepth
	case 0:
		rank = running
	}
	if rank > t.bestRank {
		t.bestRank, t.ending.Frames = rank, frames
	}
}

func (t *Tracer) threadEnded(thread int) {
	delete(t.seized, thread)
	delete(t.descendants, thread)
	delete(t.signals, thread)
	delete(t.restarted, thread)
	if t.awaited[thread] {
		delete(t.awaited, thread)
		if len(t.awaited) == 0 && t.space != nil {
			t.finish(unix.WaitStatus(unix.SIGKILL))
		}
	}
}

func (t *Tracer) finish(status unix.WaitStatus) {
	if t.reported {
		return
	}
	t.reported = true
	t.ending.Status = status
	t.ending.Killed = t.ending.Killed && status.Signaled() && status.Signal() == unix.SIGKILL
	if t.space != nil {
		t.space.Close()
	}
	t.ready()
	t.report(t.ending)
}

func ptrace(request, thread int, data uintptr) error {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, uintptr(request), uintptr(thread), 0, data, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
