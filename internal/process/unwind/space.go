// Package unwind walks the native stacks of a stopped process and names their
// frames. It trusts neither the process's memory nor its files.
package unwind

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/internal/sys/procfs"
)

// Space is the address space of a process that the caller has stopped.
type Space struct {
	// Thread is a stopped thread, through which memory is read.
	Thread int

	program  string
	mappings []mapping
	modules  map[string]*module // nil for one that cannot be read
}

type mapping struct {
	start, end, offset, inode uint64
	path                      string
}

// Open reads the layout of a thread's process.
func Open(thread int) *Space {
	space := &Space{Thread: thread, modules: map[string]*module{}}
	space.program, _ = os.Readlink(fmt.Sprintf("/proc/%d/exe", thread))
	layout, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", thread)) // without it there are no frames
	for line := range strings.Lines(string(layout)) {
		nameAt := strings.IndexAny(line, "/[")
		if nameAt < 0 {
			continue
		}
		m := mapping{path: strings.TrimSuffix(line[nameAt:], "\n")}
		var access, device string
		if _, err := fmt.Sscanf(line, "%x-%x %s %x %s %d", &m.start, &m.end, &access, &m.offset, &device, &m.inode); err == nil && strings.Contains(access, "x") {
			space.mappings = append(space.mappings, m)
		}
	}
	return space
}

// Close releases the files that were opened.
func (s *Space) Close() {
	for _, m := range s.modules {
		if m != nil && !m.shared {
			m.close()
		}
	}
}

// IncludeProgram says that the executable is native code like its libraries, and no plugin.
func (s *Space) IncludeProgram() { s.program = "" }

// InProgram reports whether pc is in the executable, and so is Go code.
func (s *Space) InProgram(pc uint64) bool {
	m := s.codeAt(pc)
	return m != nil && m.path == s.program
}

// HasUserCode reports whether anything is loaded besides the program and the runtime libraries.
func (s *Space) HasUserCode() bool {
	return slices.ContainsFunc(s.mappings, func(m mapping) bool {
		return m.path != s.program && !isRuntime(filepath.Base(m.path))
	})
}

func (s *Space) codeAt(pc uint64) *mapping {
	for i, m := range s.mappings {
		if m.start <= pc && pc < m.end {
			return &s.mappings[i]
		}
	}
	return nil
}

func (s *Space) read(data []byte, address uint64) (int, error) {
	return procfs.ReadMemory(s.Thread, data, address)
}

// word reads 0 where memory is not mapped, which ends a walk.
func (s *Space) word(address uint64) uint64 {
	var data [8]byte
	_, _ = s.read(data[:], address)
	return binary.NativeEndian.Uint64(data[:])
}
