package unwind

import (
	"bytes"
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-delve/delve/pkg/dwarf/frame"
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/sys/debugfile"
	"github.com/hiploader/hiploader/internal/sys/procfs"
)

// maxSection bounds the time and memory spent on one table of a module.
const maxSection = 256 << 20

// module is a mapped ELF file. Each table is read when it is first needed, and
// is empty if it is absent or damaged.
type module struct {
	file    *elf.File
	close   func()
	shared  bool // it is in runtimeModules, and is never closed
	rules   func() frame.FrameDescriptionEntries
	symbols func() []elf.Symbol
	debug   func() *dwarf.Data
	units   sync.Map // of *unit, by offset
}

// runtimeModules caches libc and similar libraries, which nearly every stack passes through.
var runtimeModules sync.Map // by mapping's path and inode

// location is an address within a module's ELF file, before relocation.
type location struct {
	module  *module // nil if the file cannot be read
	name    string
	address uint64
}

func (s *Space) locate(pc uint64) location {
	m := s.codeAt(pc)
	if m == nil {
		return location{}
	}
	name := filepath.Base(strings.TrimSuffix(m.path, " (deleted)"))
	key := fmt.Sprint(m.path, m.inode)
	loaded, known := s.modules[key]
	if !known {
		if cached, ok := runtimeModules.Load(key); ok {
			loaded = cached.(*module)
		} else if loaded = s.load(m); loaded != nil && isRuntime(name) && hasAnyPrefix(m.path, []string{"/usr/", "/lib"}) {
			loaded.shared = true
			runtimeModules.Store(key, loaded)
		}
		s.modules[key] = loaded
	}
	if loaded != nil {
		offset := pc - m.start + m.offset
		for _, segment := range loaded.file.Progs {
			first := segment.Off &^ uint64(os.Getpagesize()-1)
			if segment.Type == elf.PT_LOAD && segment.Flags&elf.PF_X != 0 && first <= offset && offset < segment.Off+segment.Filesz {
				return location{loaded, name, offset - segment.Off + segment.Vaddr}
			}
		}
	}
	return location{name: name}
}

func (s *Space) load(m *mapping) *module {
	if m.path == "[vdso]" {
		image := make([]byte, m.end-m.start)
		_, _ = s.read(image, m.start) // if it fails, the image is no ELF
		return newModule(bytes.NewReader(image), func() {})
	}
	path := m.path
	if strings.HasSuffix(path, " (deleted)") { // such as a memfd, which may still be open
		for _, fd := range procfs.Descriptors(s.Thread) {
			candidate := fmt.Sprintf("/proc/%d/fd/%d", s.Thread, fd)
			if info := (unix.Stat_t{}); unix.Stat(candidate, &info) == nil && info.Ino == m.inode && info.Mode&unix.S_IFMT == unix.S_IFREG {
				path = candidate
			}
		}
	}
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0) // it may have been swapped for a pipe
	if err != nil {
		return nil
	}
	loaded := newModule(file, func() { file.Close() })
	if loaded != nil && !debugfile.HasInfo(loaded.file) && !isRuntime(filepath.Base(path)) {
		loaded.useDebugFile(path)
	}
	return loaded
}

func (m *module) useDebugFile(path string) {
	file := guarded(func() (*os.File, error) { return debugfile.Open(path, m.file), nil })
	if file == nil {
		return
	}
	closeOwn := m.close
	if debug := newModule(file, func() { file.Close(); closeOwn() }); debug != nil {
		m.symbols, m.debug, m.close = debug.symbols, debug.debug, debug.close
	}
}

func newModule(image io.ReaderAt, release func()) *module {
	file := guarded(func() (*elf.File, error) { return elf.NewFile(image) })
	if file == nil {
		release()
		return nil
	}
	m := &module{file: file, close: release}
	m.rules = lazily(m.readRules)
	m.symbols = lazily(m.readSymbols)
	m.debug = lazily(m.readDebug)
	return m
}

func (m *module) readRules() (frame.FrameDescriptionEntries, error) {
	section := m.file.Section(".eh_frame")
	if section == nil || m.tooLarge(".eh_frame") {
		return nil, nil
	}
	data, err := section.Data()
	if err != nil {
		return nil, err
	}
	rules, err := frame.Parse(data, m.file.ByteOrder, 0, 8, section.Addr)
	return rules.Append(nil), err // Append sorts them
}

func (m *module) readSymbols() ([]elf.Symbol, error) {
	if m.tooLarge(".symtab", ".strtab", ".dyn") {
		return nil, nil
	}
	if symbols, err := m.file.Symbols(); err == nil {
		return symbols, nil
	}
	return m.file.DynamicSymbols()
}

func (m *module) readDebug() (*dwarf.Data, error) {
	if m.tooLarge(".debug_", ".zdebug_") {
		return nil, nil
	}
	return m.file.DWARF()
}

func (m *module) tooLarge(prefixes ...string) bool {
	return slices.ContainsFunc(m.file.Sections, func(section *elf.Section) bool {
		return section.Size > maxSection && hasAnyPrefix(section.Name, prefixes)
	})
}

// isStub reports whether the address is in the procedure linkage table.
func (m *module) isStub(address uint64) bool {
	return slices.ContainsFunc(m.file.Sections, func(section *elf.Section) bool {
		return strings.HasPrefix(section.Name, ".plt") && address-section.Addr < section.Size
	})
}

// functionAt prefers the shortest of a function's names, which is its public
// one: free, not __libc_free.
func (m *module) functionAt(address uint64) (name string) {
	for _, symbol := range m.symbols() {
		if elf.ST_TYPE(symbol.Info) != elf.STT_FUNC || address < symbol.Value || address >= symbol.Value+symbol.Size {
			continue
		}
		if name == "" || len(symbol.Name) < len(name) {
			name = symbol.Name
		}
	}
	return name
}

func (m *module) symbolNamed(name string) uint64 {
	for _, symbol := range m.symbols() {
		if symbol.Name == name {
			return symbol.Value
		}
	}
	return 0
}

func lazily[T any](read func() (T, error)) func() T {
	return sync.OnceValue(func() T { return guarded(read) })
}

// guarded gives the zero value if a parser fails, or panics on damaged input.
func guarded[T any](read func() (T, error)) (value T) {
	defer func() { _ = recover() }()
	if result, err := read(); err == nil {
		return result
	}
	return value
}
