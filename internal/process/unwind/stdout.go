package unwind

import (
	"encoding/binary"
	"strings"

	"github.com/hiploader/hiploader/internal/sys/procfs"
)

// Offsets in glibc's FILE, whose layout is part of its ABI.
const (
	writeBase   = 32
	writeEnd    = 40
	bufferStart = 56
	bufferEnd   = 64
	fileSize    = 216
)

// What package guest and [Space.BufferStdout] agree on.
const (
	// FloodWrites is how many write calls make a flood of output. They take about 50 ms.
	FloodWrites = 50_000
	// StdoutBytes is the room behind the one byte that a plugin's stdout starts with. glibc has as much for a pipe.
	StdoutBytes = 4096
	// Unbuffered is _IO_UNBUFFERED.
	Unbuffered = 2
)

// stdout is the address of C's, or 0.
func (s *Space) stdout() uint64 {
	for _, m := range s.mappings {
		if strings.Contains(m.path, "/libc.so") {
			if libc := s.locate(m.start); libc.module != nil {
				return libc.module.symbolNamed("_IO_2_1_stdout_") + m.start - libc.address
			}
		}
	}
	return 0
}

// Unflushed returns the end of what waits in the buffer of C's stdout.
func (s *Space) Unflushed() []byte {
	const limit = 64 << 10
	file := s.stdout()
	base, end := s.word(file+writeBase), s.word(file+writeEnd)
	if end <= base {
		return nil
	}
	data := make([]byte, min(end-base, limit))
	n, _ := s.read(data, end-uint64(len(data)))
	return data[:n]
}

// BufferStdout does for a plugin's forked child, which may be running, what guest.FloodWatch does
// for the plugin. It leaves alone a stream that glibc made unbuffered, which has its one byte inside.
func (s *Space) BufferStdout() {
	file := s.stdout()
	flags, start := s.word(file), s.word(file+bufferStart)
	if flags&Unbuffered != 0 && start-file >= fileSize && s.word(file+bufferEnd) == start+1 &&
		procfs.WriteMemory(s.Thread, binary.NativeEndian.AppendUint64(nil, start+StdoutBytes), file+bufferEnd) == nil {
		_ = procfs.WriteMemory(s.Thread, []byte{byte(flags &^ Unbuffered)}, file) // it may have ended
	}
}
