package cpu

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/cpu/merge"
	"github.com/hiploader/hiploader/internal/compile/cpu/rewrite"
)

var le = binary.LittleEndian

// linked is a shared library that we have just built, and may change in place.
type linked struct {
	image        []byte
	file         *elf.File
	symbols      []elf.Symbol
	byName       map[string][]elf.Symbol // static things of several sources may share one
	functions    map[uint64]string
	pointers     map[uint64]uint64 // from where one is stored to what it points at
	threadLocals []elf.Symbol      // sorted, and named from their function's name on
}

func readLinked(image []byte) (*linked, error) {
	file, err := elf.NewFile(bytes.NewReader(image))
	if err != nil {
		return nil, err
	}
	l := &linked{image: image, file: file, byName: map[string][]elf.Symbol{}, functions: map[uint64]string{}, pointers: map[uint64]uint64{}}
	if l.symbols, err = file.Symbols(); err != nil {
		return nil, err
	}
	for _, symbol := range l.symbols {
		switch elf.ST_TYPE(symbol.Info) {
		case elf.STT_TLS:
			symbol.Name = strings.TrimLeft(symbol.Name, "_Z")
			l.threadLocals = append(l.threadLocals, symbol)
		case elf.STT_FUNC:
			l.functions[symbol.Value] = symbol.Name
			fallthrough
		case elf.STT_OBJECT:
			l.byName[symbol.Name] = append(l.byName[symbol.Name], symbol)
		}
	}
	slices.SortFunc(l.threadLocals, func(a, b elf.Symbol) int { return cmp.Compare(a.Name, b.Name) })
	if section := file.Section(".rela.dyn"); section != nil {
		relocations := make([]elf.Rela64, section.Size/section.Entsize)
		if err := binary.Read(section.Open(), le, relocations); err != nil {
			return nil, err
		}
		for _, r := range relocations {
			l.pointers[r.Off] = uint64(r.Addend)
		}
	}
	return l, nil
}

// take finds the next symbol of a name.
func (l *linked) take(name string) (elf.Symbol, bool) {
	symbols := l.byName[name]
	if len(symbols) == 0 {
		return elf.Symbol{}, false
	}
	l.byName[name] = symbols[1:]
	return symbols[0], true
}

// contents is empty for a variable that is initialised when the library is opened.
func (l *linked) contents(symbol elf.Symbol) []byte {
	section := l.file.Sections[symbol.Section]
	if section.Type != elf.SHT_PROGBITS {
		return nil
	}
	return l.image[section.Offset+symbol.Value-section.Addr:][:symbol.Size]
}

// text is the C string at an address.
func (l *linked) text(address uint64) string {
	for _, section := range l.file.Sections {
		if section.Type == elf.SHT_PROGBITS && section.Flags&elf.SHF_ALLOC != 0 && address-section.Addr < section.Size {
			text, _, _ := bytes.Cut(l.image[section.Offset+address-section.Addr:], []byte{0})
			return string(text)
		}
	}
	return ""
}

// staticShared adds up the __shared__ variables that a kernel itself declares.
func (l *linked) staticShared(encoding string) (total int) {
	prefix := encoding + "E"
	first, _ := slices.BinarySearchFunc(l.threadLocals, prefix, func(s elf.Symbol, name string) int { return cmp.Compare(s.Name, name) })
	for _, symbol := range l.threadLocals[first:] {
		if !strings.HasPrefix(symbol.Name, prefix) {
			break
		}
		if !strings.Contains(symbol.Name, rewrite.DynamicSharedTag) && !strings.HasSuffix(symbol.Name, merge.Suffix) {
			total += int(symbol.Size)
		}
	}
	return total
}

// withSection appends contents, and points a section that takes no memory at them.
func (l *linked) withSection(name string, contents []byte) ([]byte, error) {
	const tableField, headerSize, offsetField, sizeField = 40, 64, 24, 32
	index := slices.IndexFunc(l.file.Sections, func(s *elf.Section) bool { return s.Name == name })
	if index < 0 {
		return nil, &driver.CompileError{Message: "the linker dropped the section " + name}
	}
	header := l.image[le.Uint64(l.image[tableField:]):][index*headerSize:]
	le.PutUint64(header[offsetField:], uint64(len(l.image)))
	le.PutUint64(header[sizeField:], uint64(len(contents)))
	return append(l.image, contents...), nil
}
