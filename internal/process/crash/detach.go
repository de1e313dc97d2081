package crash

import (
	"fmt"
	"os"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/sys/procfs"
)

// A process asks its Tracer to detach by sending itself this signal with this si_code.
const (
	detachSignal       = unix.SIGURG
	detachCode   int32 = -0x4450
)

// RequestDetach runs in a traced process, on a locked thread. It returns once the
// Tracer has let go, or after a second if the tracer is some other program.
func RequestDetach() {
	isTraced := func(thread int) bool {
		return procfs.ReadTable(fmt.Sprintf("/proc/self/task/%d/status", thread)).Number("TracerPid") != 0
	}
	if !isTraced(unix.Gettid()) {
		return
	}
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &unix.Sigset_t{}, nil) // the arguments are valid
	info := signalInfo{number: int32(detachSignal), code: detachCode}
	_, _, _ = unix.Syscall6(unix.SYS_RT_TGSIGQUEUEINFO, uintptr(os.Getpid()), uintptr(unix.Gettid()), uintptr(detachSignal), uintptr(unsafe.Pointer(&info)), 0, 0)
	for deadline := time.Now().Add(time.Second); slices.ContainsFunc(procfs.Threads(os.Getpid()), isTraced) && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
}

// detach stops every thread, and resume then lets each go. The process is about to end, so
// its descendants are killed now: while any is traced, run would not wait for that end.
func (t *Tracer) detach() {
	t.detaching = true
	for thread := range t.descendants {
		_ = unix.Kill(thread, unix.SIGKILL) // its id is not reused until run has waited for it
	}
	for _, thread := range procfs.Threads(t.pid) {
		_ = ptrace(unix.PTRACE_INTERRUPT, thread, 0) // fails only if the thread has ended
	}
}
