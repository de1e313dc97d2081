package guest

import (
	"errors"
	"structs"
	"sync/atomic"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/sys/dl"
	"github.com/hiploader/hiploader/internal/sys/procfs"
)

// floodWrites is how many write calls make a flood. They take about 50 ms.
const floodWrites = 50_000

// stdioFile is the start of glibc's FILE, whose layout is part of its ABI.
type stdioFile struct {
	_           structs.HostLayout
	flags       atomic.Uint32
	_           [6]uintptr
	bufferStart atomic.Uintptr
	bufferEnd   atomic.Uintptr
}

const unbufferedFlag = 2 // _IO_UNBUFFERED

var (
	cStdout      *stdioFile
	stdoutBuffer [4096]byte // as glibc has for a pipe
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
	cStdout.flags.Or(unbufferedFlag)
	return nil
}

// FloodWatch gives C's stdout a buffer once native code prints so much that
// a system call for each character or line would slow it down.
type FloodWatch struct {
	counters int // kept open, since opening a file could take a number that native code counts on
	before   int64
	flooded  bool
}

// WatchFlood starts to count the process's writes.
func WatchFlood() *FloodWatch {
	w := &FloodWatch{}
	w.counters, _ = unix.Open("/proc/self/io", unix.O_RDONLY|unix.O_CLOEXEC, 0) // without it, stdout stays unbuffered
	w.before = w.writes()
	return w
}

func (w *FloodWatch) writes() int64 {
	var text [256]byte
	size, _ := unix.Pread(w.counters, text[:], 0)
	return procfs.Table(text[:max(size, 0)]).Number("syscw")
}

// Check is to be called every few milliseconds. It does not use setvbuf, which
// would race with putchar_unlocked, and leaves alone a buffer that the code chose.
func (w *FloodWatch) Check() {
	start := dl.Address(stdoutBuffer[:])
	if cStdout.bufferStart.Load() == start && w.writes()-w.before > floodWrites {
		w.flooded = true
		cStdout.bufferEnd.Store(start + uintptr(len(stdoutBuffer)))
		cStdout.flags.And(^uint32(unbufferedFlag))
	}
}

// Close makes stdout unbuffered again.
func (w *FloodWatch) Close() {
	unix.Close(w.counters)
	if w.flooded {
		_ = unbufferStdout() // it worked when the process started
	}
}
