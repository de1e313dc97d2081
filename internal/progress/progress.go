// Package progress lets a host see which phase a plugin is in. The phase is a
// word of shared memory, so it outlives a crash and costs no round trip.
package progress

import (
	"bytes"
	"encoding/binary"
	"os"
	"slices"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/guard"
)

// Phase is spelled as in a report.
type Phase string

// The phases that a plugin announces.
const (
	Compile Phase = "compile"
	Load    Phase = "load"
	Launch  Phase = "launch"
	Dlopen  Phase = "dlopen"
	Dlsym   Phase = "dlsym"
	Call    Phase = "call"
	Dlclose Phase = "dlclose"
)

var phases = []Phase{Compile, Load, Launch, Dlopen, Dlsym, Call, Dlclose}

// The word is followed by the trail of checked mode.
const (
	wordSize = 8
	fileSize = wordSize + guard.TrailBytes
)

func (p Phase) word() []byte {
	word := make([]byte, wordSize)
	copy(word, p)
	return word
}

// Reader is the host's end.
type Reader struct {
	// File is to be handed to the plugin.
	File *os.File
}

// NewReader makes the shared word.
func NewReader() (*Reader, error) {
	fd, err := unix.MemfdCreate("progress", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	file := os.NewFile(uintptr(fd), "progress")
	if err = file.Truncate(int64(fileSize)); err == nil {
		_, err = unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_GROW|unix.F_SEAL_SHRINK|unix.F_SEAL_SEAL)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return &Reader{File: file}, nil
}

// Clear forgets the last phase.
func (r *Reader) Clear() error {
	_, err := r.File.WriteAt(Phase("").word(), 0)
	return err
}

// Phase returns the phase last announced, unless there is none or it was overwritten.
func (r *Reader) Phase() (Phase, bool) {
	word := make([]byte, wordSize)
	_, err := r.File.ReadAt(word, 0)
	phase := Phase(bytes.TrimRight(word, "\x00"))
	return phase, err == nil && slices.Contains(phases, phase)
}

// Trail returns what checked mode in the plugin last left.
func (r *Reader) Trail() []byte {
	trail := make([]byte, guard.TrailBytes)
	_, _ = r.File.ReadAt(trail, wordSize) // a blank trail says nothing
	return trail
}

// Writer is the plugin's end. It keeps no descriptor that a library could close.
type Writer struct {
	Trail []byte
	word  *atomic.Uint64
}

// NewWriter maps a Reader's file for the rest of the process's life, and closes it.
func NewWriter(file *os.File) (*Writer, error) {
	defer file.Close()
	memory, err := unix.Mmap(int(file.Fd()), 0, fileSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, os.NewSyscallError("mmap", err)
	}
	return &Writer{Trail: memory[wordSize:], word: (*atomic.Uint64)(unsafe.Pointer(&memory[0]))}, nil
}

// Enter announces a phase.
func (w *Writer) Enter(phase Phase) { w.word.Store(binary.NativeEndian.Uint64(phase.word())) }

// Interlude announces a phase that lasts until leave is called.
func (w *Writer) Interlude(phase Phase) (leave func()) {
	before := w.word.Swap(binary.NativeEndian.Uint64(phase.word()))
	return func() { w.word.Store(before) }
}
