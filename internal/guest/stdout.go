package guest

import (
	"errors"
	"os"
	"structs"
	"sync/atomic"
	"time"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/process/unwind"
	"github.com/hiploader/hiploader/internal/sys/dl"
	"github.com/hiploader/hiploader/internal/sys/procfs"
)

// stdioFile is the start of glibc's FILE, whose layout is part of its ABI.
type stdioFile struct {
	_           structs.HostLayout
	flags       atomic.Uint32
	_           [6]uintptr
	bufferStart atomic.Uintptr
	bufferEnd   atomic.Uintptr
}

var (
	cStdout      *stdioFile
	stdoutBuffer [unwind.StdoutBytes]byte
)

// unbufferStdout keeps what C prints in order with stderr, and safe from a crash.
// Like any unbuffered stream it has a buffer of one byte, but this one can grow in place.
func unbufferStdout() error {
	setvbuf, setvbufErr := dl.Process.Symbol("setvbuf")
	stdout, stdoutErr := dl.Process.Symbol("stdout")
	if err := errors.Join(setvbufErr, stdoutErr); err != nil {
		return err
	}
	const fullyBuffered = 0 // _IOFBF
	file := *dl.Pointer[uintptr](stdout)
	purego.SyscallN(setvbuf, file, dl.Address(stdoutBuffer[:]), fullyBuffered, 1)
	cStdout = dl.Pointer[stdioFile](file)
	cStdout.flags.Or(unwind.Unbuffered)
	return nil
}

// FloodWatch gives C's stdout a buffer once native code prints so much that
// a system call for each character or line would slow it down.
type FloodWatch struct {
	startTime time.Duration // spent in the kernel
	counters  *os.File      // nil until there may be a flood
	before    int64         // the writes that it had counted by then
	flooded   bool
}

// WatchFlood starts to watch the process.
func WatchFlood() *FloodWatch { return &FloodWatch{startTime: systemTime()} }

func systemTime() time.Duration {
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &usage) // the arguments are valid
	return time.Duration(usage.Stime.Nano())
}

func (w *FloodWatch) writes() int64 {
	var text [256]byte
	size, _ := w.counters.ReadAt(text[:], 0)
	return procfs.Table(text[:size]).Number("syscw")
}

// Check is to be called every few milliseconds. It does not use setvbuf, which
// would race with putchar_unlocked, and leaves alone a buffer that the code chose.
func (w *FloodWatch) Check() {
	// Opening a file takes time, and a descriptor that the code may count on, so most calls are spared it.
	if w.counters == nil && systemTime()-w.startTime > 20*time.Millisecond {
		w.counters, _ = os.Open("/proc/self/io") // without it, stdout stays unbuffered
		w.before = w.writes()
	}
	start := dl.Address(stdoutBuffer[:])
	if cStdout.bufferStart.Load() == start && w.writes()-w.before > unwind.FloodWrites {
		w.flooded = true
		cStdout.bufferEnd.Store(start + uintptr(len(stdoutBuffer)))
		cStdout.flags.And(^uint32(unwind.Unbuffered))
	}
}

// Close makes stdout unbuffered again.
func (w *FloodWatch) Close() {
	w.counters.Close()
	if w.flooded {
		_ = unbufferStdout() // it worked when the process started
	}
}
