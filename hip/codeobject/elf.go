package codeobject

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"iter"
	"strings"
)

var le = binary.LittleEndian

// Sizes in a 64-bit ELF file.
const (
	elfHeaderSize  = 64
	elfSectionSize = 64
	elfSegmentSize = 56
)

// elfFile is a view of an ELF file. Unlike debug/elf it copies no name and
// inflates no section, so that no file takes much more memory than its length.
type elfFile struct {
	machine    elf.Machine
	kind       elf.Type
	abiVersion byte
	flags      uint32
	size       uint64
	sections   []elfSection
	byName     map[string]*elfSection
}

type elfSection struct {
	name string
	kind elf.SectionType
	link uint32
	size uint64
	data []byte // empty if it takes no room in the file
}

type elfSymbol struct {
	name    string
	kind    elf.SymType
	binding elf.SymBind
	other   byte
	size    uint64
	section *elfSection // nil unless the file defines it
}

func parseELF(data []byte) (*elfFile, error) {
	peek := peekInto(data)
	size, err := elfSize(peek)
	if err != nil {
		return nil, err
	}
	if size > uint64(len(data)) {
		return nil, errTruncated
	}
	f := &elfFile{
		abiVersion: data[elf.EI_ABIVERSION],
		kind:       elf.Type(le.Uint16(data[16:])),
		machine:    elf.Machine(le.Uint16(data[18:])),
		flags:      le.Uint32(data[48:]),
		size:       size,
	}
	_, headers := sectionTable(peek)
	if len(headers) == 0 {
		return f, nil
	}
	f.sections = make([]elfSection, len(headers)/elfSectionSize)
	for i := range f.sections {
		header := headers[i*elfSectionSize:]
		f.sections[i] = elfSection{
			kind: elf.SectionType(le.Uint32(header[4:])),
			size: le.Uint64(header[32:]),
			link: le.Uint32(header[40:]),
			data: peek(sectionExtent(header)),
		}
	}
	namesIndex := uint32(le.Uint16(data[62:]))
	if namesIndex == uint32(elf.SHN_XINDEX) {
		namesIndex = f.sections[0].link
	}
	names := stringTable(f.sections[namesIndex].data)
	f.byName = make(map[string]*elfSection, len(f.sections))
	for i := range f.sections {
		section := &f.sections[i]
		section.name = names.at(uint64(le.Uint32(headers[i*elfSectionSize:])))
		f.byName[section.name] = section
	}
	return f, nil
}

// elfSize is where the last thing that the headers point to ends. GPU drivers
// take no length and follow those pointers, so all of it has to be present.
func elfSize(peek peekFunc) (uint64, error) {
	header := peek(0, elfHeaderSize)
	if elf.Class(header[elf.EI_CLASS]) != elf.ELFCLASS64 || elf.Data(header[elf.EI_DATA]) != elf.ELFDATA2LSB {
		return 0, errors.New("it is not a 64-bit little-endian ELF file")
	}
	offset, sections := sectionTable(peek)
	if len(sections) > 0 && le.Uint16(header[58:]) != elfSectionSize {
		return 0, errTruncated
	}
	end := max(elfHeaderSize, offset+uint64(len(sections)))
	for ; len(sections) > 0; sections = sections[elfSectionSize:] {
		end = max(end, endOf(sectionExtent(sections)))
	}
	offset = le.Uint64(header[32:])
	segments := peek(offset, uint64(le.Uint16(header[56:]))*elfSegmentSize)
	end = max(end, offset+uint64(len(segments)))
	if len(segments) > 0 && le.Uint16(header[54:]) != elfSegmentSize {
		return 0, errTruncated
	}
	for ; len(segments) > 0; segments = segments[elfSegmentSize:] {
		if size := le.Uint64(segments[32:]); size > 0 {
			end = max(end, endOf(le.Uint64(segments[8:]), size))
		}
	}
	return end, nil
}

// endOf is offset+size, or past any real file if that overflows.
func endOf(offset, size uint64) uint64 { return min(offset, 1<<62) + min(size, 1<<62) }

func sectionTable(peek peekFunc) (offset uint64, headers []byte) {
	header := peek(0, elfHeaderSize)
	offset, count := le.Uint64(header[40:]), uint64(le.Uint16(header[60:]))
	if count == 0 && offset != 0 { // too many for the header: the first section has the count
		count = uint64(le.Uint32(peek(offset, elfSectionSize)[32:]))
	}
	return offset, peek(offset, count*elfSectionSize)
}

// Types that a relocatable cubin gives to memory that takes no room in the file.
const (
	sectionCUDAGlobal = elf.SHT_LOPROC + 7
	sectionCUDALocal  = elf.SHT_LOPROC + 9
	sectionCUDAShared = elf.SHT_LOPROC + 10
	// sectionCUDAReservedShared holds the shared memory that the driver keeps for itself.
	sectionCUDAReservedShared = elf.SHT_LOPROC + 0x15
)

func sectionExtent(header []byte) (offset, size uint64) {
	switch elf.SectionType(le.Uint32(header[4:])) {
	case elf.SHT_NULL, elf.SHT_NOBITS, sectionCUDAGlobal, sectionCUDALocal, sectionCUDAShared, sectionCUDAReservedShared:
		return 0, 0
	}
	return le.Uint64(header[24:]), le.Uint64(header[32:])
}

// section is nil if the file has none of that name.
func (f *elfFile) section(name string) *elfSection { return f.byName[name] }

// table is the first section of a kind, and the strings that its entries refer to.
func (f *elfFile) table(kind elf.SectionType) ([]byte, stringTable) {
	for _, section := range f.sections {
		if section.kind == kind {
			return section.data, stringTable(f.sections[section.link].data)
		}
	}
	return nil, ""
}

// symbols lists the SHT_SYMTAB or SHT_DYNSYM section.
func (f *elfFile) symbols(kind elf.SectionType) iter.Seq[elfSymbol] {
	return func(yield func(elfSymbol) bool) {
		entries, names := f.table(kind)
		for ; len(entries) > 0; entries = entries[elf.Sym64Size:] {
			symbol := elfSymbol{
				name:    names.at(uint64(le.Uint32(entries))),
				kind:    elf.ST_TYPE(entries[4]),
				binding: elf.ST_BIND(entries[4]),
				other:   entries[5],
				size:    le.Uint64(entries[16:]),
			}
			if index := elf.SectionIndex(le.Uint16(entries[6:])); index != elf.SHN_UNDEF && index < elf.SHN_LORESERVE {
				symbol.section = &f.sections[index]
			}
			if !yield(symbol) {
				return
			}
		}
	}
}

// stringTable holds strings that each end with a NUL.
type stringTable string

func (t stringTable) at(offset uint64) string {
	s, _, _ := strings.Cut(string(t[offset:]), "\x00")
	return s
}
