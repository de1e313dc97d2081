// Package progress tells the host which phase a plugin is in, and what its call
// returned. It uses shared memory, which outlives a crash and costs no round trip.
package progress

import (
	"encoding/binary"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/checked"
	"github.com/hiploader/hiploader/internal/sys/memfd"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

// The file holds the phase, what a call returned, checked mode's record of recent launches, whether
// the CPU device has stalled, the [Doubt], the names of the HIP calls that were not supported, each ended by a newline,
// and the notes, each a line of JSON.
const (
	wordSize         = 8
	resultAt         = wordSize
	launchRecordAt   = resultAt + wordSize
	stalledAt        = launchRecordAt + checked.LaunchRecordBytes
	doubtAt          = stalledAt + wordSize
	unsupportedAt    = doubtAt + wordSize
	unsupportedBytes = 512
	notesAt          = unsupportedAt + unsupportedBytes
	notesBytes       = 32 << 10
	fileSize         = notesAt + notesBytes
)

// resultMark is the upper half of the result's word, once there is a result.
const resultMark = 0x72657475

func wordOf(phase driver.Phase) uint64 {
	var word [wordSize]byte
	copy(word[:], phase)
	return binary.NativeEndian.Uint64(word[:])
}

func phaseOf(word uint64) (driver.Phase, bool) {
	for _, phase := range driver.Phases {
		if wordOf(phase) == word && phase != driver.StartPhase { // which only the host knows of
			return phase, true
		}
	}
	return "", false
}

// Reader reads a plugin's progress in the host.
type Reader struct {
	// File is to be handed to the plugin.
	File *os.File
}

// NewReader makes the shared file.
func NewReader() (*Reader, error) {
	file, err := memfd.Sealed("progress", int64(fileSize))
	if err != nil {
		return nil, err
	}
	return &Reader{File: file}, nil
}

// Clear forgets the last phase and result, the unsupported calls and the notes.
func (r *Reader) Clear() error {
	_, err := r.File.WriteAt(make([]byte, launchRecordAt), 0)
	if err == nil {
		_, err = r.File.WriteAt(make([]byte, unsupportedBytes+1), int64(unsupportedAt)) // a NUL ends the notes
	}
	return err
}

// callName matches a line that names a call. The plugin could have written anything.
var callName = lazy.Regexp(`(?m)^\w[\w ]*$`)

// Unsupported returns the first HIP calls that the plugin made and its device lacks.
func (r *Reader) Unsupported() []string {
	names := make([]byte, unsupportedBytes)
	_, _ = r.File.ReadAt(names, int64(unsupportedAt)) // on failure it stays zero, which means none
	return callName().FindAllString(unix.ByteSliceToString(names), -1)
}

// Phase returns the phase last announced, unless there is none or it was overwritten.
func (r *Reader) Phase() (driver.Phase, bool) {
	return phaseOf(r.word(0))
}

// Result returns what the plugin's call returned, if it got that far.
func (r *Reader) Result() (returned int32, ok bool) {
	word := r.word(resultAt)
	return int32(word), word>>32 == resultMark
}

func (r *Reader) word(at int64) uint64 {
	var word [wordSize]byte
	_, _ = r.File.ReadAt(word[:], at) // on failure it stays zero, which means unset
	return binary.NativeEndian.Uint64(word[:])
}

// LaunchRecord returns checked mode's record of the plugin's recent launches.
func (r *Reader) LaunchRecord() []byte {
	record := make([]byte, checked.LaunchRecordBytes)
	_, _ = r.File.ReadAt(record, launchRecordAt) // on failure it stays zero, which means empty
	return record
}

// Stalled reports whether the plugin's CPU device has stalled.
func (r *Reader) Stalled() bool { return r.word(int64(stalledAt)) != 0 }

// Writer records progress in the plugin. It keeps no descriptor that a library could close.
type Writer struct {
	LaunchRecord       []byte
	Stalled            *atomic.Bool
	doubt              *atomic.Uint64
	phase, result      *atomic.Uint64
	unsupported, notes []byte

	mu       sync.Mutex
	entered  driver.Phase
	compiles int // in progress
}

// NewWriter maps a Reader's file for the rest of the process's life, and closes it.
func NewWriter(file *os.File) (*Writer, error) {
	defer file.Close()
	memory, err := unix.Mmap(int(file.Fd()), 0, fileSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, os.NewSyscallError("mmap", err)
	}
	word := func(at int) *atomic.Uint64 { return (*atomic.Uint64)(unsafe.Pointer(&memory[at])) }
	return &Writer{
		LaunchRecord: memory[launchRecordAt:stalledAt], Stalled: (*atomic.Bool)(unsafe.Pointer(word(stalledAt))),
		unsupported: memory[unsupportedAt:notesAt], notes: memory[notesAt:], phase: word(0), result: word(resultAt), doubt: word(doubtAt),
	}, nil
}

// Enter announces a phase.
func (w *Writer) Enter(phase driver.Phase) { w.change(func() { w.entered = phase }) }

// Compiling announces a compile until done has been called for every compile in progress.
func (w *Writer) Compiling() (done func()) {
	w.change(func() { w.compiles++ })
	return func() { w.change(func() { w.compiles-- }) }
}

func (w *Writer) change(apply func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	apply()
	phase := w.entered
	if w.compiles > 0 {
		phase = driver.CompilePhase
	}
	w.phase.Store(wordOf(phase))
}

// Return announces what a call returned.
func (w *Writer) Return(value int32) { w.result.Store(resultMark<<32 | uint64(uint32(value))) }

// Unsupported announces a HIP call that the device lacks, once, and if there is room.
func (w *Writer) Unsupported(call string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	names := unix.ByteSliceToString(w.unsupported)
	if line := call + "\n"; !strings.Contains("\n"+names, "\n"+line) && len(names)+len(line) <= len(w.unsupported) {
		copy(w.unsupported[len(names):], line)
	}
}

// Overwritten reports whether other code has written over the phase last announced.
func (w *Writer) Overwritten() bool {
	_, ok := phaseOf(w.phase.Load())
	return !ok
}
