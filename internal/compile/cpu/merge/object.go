package merge

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
)

var le = binary.LittleEndian

// object is a relocatable ELF file that can be edited. debug/elf only reads.
type object struct {
	image    []byte
	machine  elf.Machine
	sections []*section
	symbols  []*symbol
	table    *section // of the symbols
	byName   map[string]*symbol
}

type section struct {
	elf.Section64
	object      *object
	name        string
	relocations []elf.Rela64
	relocatedBy *section
	owner       *symbol // the function or variable that starts it
}

type symbol struct {
	elf.Sym64
	name    string
	section *section // nil if it is undefined
}

func (s *section) has(flag elf.SectionFlag) bool { return s.Flags&uint64(flag) != 0 }
func (s *section) is(t elf.SectionType) bool     { return s.Type == uint32(t) }
func (s *section) contents() []byte              { return s.object.image[s.Off:][:s.Size] }
func (s *symbol) local() bool                    { return elf.ST_BIND(s.Info) == elf.STB_LOCAL }

// isMapping is true for the marks that arm64 puts at the start of code and data, which can have a variable's type.
func (s *symbol) isMapping() bool { return s.Size == 0 && strings.HasPrefix(s.name, "$") }

func records[T any](data []byte) []T {
	all := make([]T, len(data)/binary.Size(*new(T)))
	_, _ = binary.Decode(data, le, all) // they fit
	return all
}

func stringAt(table []byte, offset uint32) string {
	text, _, _ := bytes.Cut(table[offset:], []byte{0})
	return string(text)
}

// readObject takes the compiler's own output.
func readObject(image []byte) (*object, error) {
	file, err := elf.NewFile(bytes.NewReader(image))
	if err != nil {
		return nil, err
	}
	if len(file.Sections) >= int(elf.SHN_LORESERVE) {
		return nil, errors.New("the source has too many functions")
	}
	o := &object{image: image, machine: file.Machine, byName: map[string]*symbol{}}
	for i, header := range records[elf.Section64](o.headers(len(file.Sections))) {
		o.sections = append(o.sections, &section{Section64: header, object: o, name: file.Sections[i].Name})
	}
	for _, s := range o.sections {
		if s.is(elf.SHT_RELA) { //nolint:misspell // ELF's name
			o.sections[s.Info].relocatedBy = s
		} else if s.is(elf.SHT_SYMTAB) {
			o.table = s
		}
	}
	names := o.sections[o.table.Link].contents()
	for _, entry := range records[elf.Sym64](o.table.contents()) {
		s := &symbol{Sym64: entry, name: stringAt(names, entry.Name)}
		o.symbols = append(o.symbols, s)
		if entry.Shndx == 0 || int(entry.Shndx) >= len(o.sections) || s.isMapping() {
			continue
		}
		s.section = o.sections[entry.Shndx]
		if kind := elf.ST_TYPE(s.Info); kind == elf.STT_FUNC || kind == elf.STT_OBJECT || kind == elf.STT_TLS {
			if o.byName[s.name] = s; s.Value == 0 && s.section.owner == nil {
				s.section.owner = s
			}
		}
	}
	return o, nil
}

func (o *object) headers(count int) []byte {
	const tableField, headerSize = 40, 64
	return o.image[le.Uint64(o.image[tableField:]):][:count*headerSize]
}

// references reads the section's relocations when they are first needed. They may then be changed.
func (s *section) references() []elf.Rela64 {
	if s.relocations == nil && s.relocatedBy != nil {
		s.relocations = records[elf.Rela64](s.relocatedBy.contents())
	}
	return s.relocations
}

func (s *section) dropReferences() {
	if s.relocations = nil; s.relocatedBy != nil {
		s.relocatedBy.Size = 0
	}
}

// grow adds zeros to the section's end.
func (s *section) grow(bytes int) {
	if o := s.object; !s.is(elf.SHT_NOBITS) {
		moved := uint64(len(o.image))
		o.image = append(append(o.image, s.contents()...), make([]byte, bytes)...)
		s.Off = moved
	}
	s.Size += uint64(bytes)
}

// add appends a global symbol, and returns its index.
func (o *object) add(name string, entry elf.Sym64) uint32 {
	entry.Info = elf.ST_INFO(elf.STB_GLOBAL, elf.ST_TYPE(entry.Info))
	o.symbols = append(o.symbols, &symbol{Sym64: entry, name: name})
	return uint32(len(o.symbols) - 1)
}

// bytes puts new tables of symbols and their names at the end of the file.
func (o *object) bytes() []byte {
	nameTable := o.sections[o.table.Link]
	names := slices.Clone(nameTable.contents()) // clang keeps the sections' names here too
	entries := make([]elf.Sym64, len(o.symbols))
	for i, s := range o.symbols {
		if entries[i] = s.Sym64; s.name != stringAt(names, s.Name) {
			entries[i].Name = uint32(len(names))
			names = append(append(names, s.name...), 0)
		}
	}
	o.image = append(o.image, make([]byte, -len(o.image)&7)...)
	o.table.Off, o.table.Size = uint64(len(o.image)), uint64(binary.Size(entries))
	o.image, _ = binary.Append(o.image, le, entries) // it fails only for a type of no fixed size
	nameTable.Off, nameTable.Size = uint64(len(o.image)), uint64(len(names))
	o.image = append(o.image, names...)

	headers := make([]elf.Section64, len(o.sections))
	for i, s := range o.sections {
		if headers[i] = s.Section64; s.relocations != nil {
			_, _ = binary.Encode(s.relocatedBy.contents(), le, s.relocations)
		}
	}
	_, _ = binary.Encode(o.headers(len(headers)), le, headers)
	return o.image
}

// isCall tells a call or a jump from any other use of a function's address.
func (s *section) isCall(r elf.Rela64) bool {
	if !s.has(elf.SHF_EXECINSTR) {
		return false
	}
	if s.object.machine == elf.EM_AARCH64 {
		kind := elf.R_AARCH64(elf.R_TYPE64(r.Info))
		return kind == elf.R_AARCH64_CALL26 || kind == elf.R_AARCH64_JUMP26
	}
	const addressing, fromInstructionPointer = 0xc7, 0x05 // in the byte before an operand
	return s.contents()[r.Off-1]&addressing != fromInstructionPointer
}
