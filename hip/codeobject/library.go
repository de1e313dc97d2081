package codeobject

import (
	"bytes"
	"debug/elf"
	"fmt"
	"slices"
)

// deviceSections hold a bundle or fatbin for each source file, with zeros between.
var deviceSections = []string{".hip_fatbin", ".nv_fatbin"}

func (r *reader) library(data []byte) (*File, error) {
	f, err := parseELF(data)
	if err != nil {
		return nil, err
	}
	file := &File{Format: FormatHostELF, Objects: []Object{}, Exports: f.exports(), Needed: f.needed()}
	if f.kind == elf.ET_DYN && f.section(".interp") == nil {
		file.Format = FormatLibrary
	}
	if err := file.addCPULibrary(f, data); err != nil {
		return nil, err
	}
	for _, name := range deviceSections {
		if section := f.section(name); section != nil {
			if err := r.addUnits(file, section.data); err != nil {
				return nil, fmt.Errorf("section %s: %w", name, err)
			}
		}
	}
	return file, nil
}

func (r *reader) addUnits(file *File, section []byte) error {
	for {
		if section = bytes.TrimLeft(section, "\x00"); len(section) == 0 {
			return nil
		}
		size, err := unitSize(section)
		if err != nil {
			return err
		}
		unit, err := r.file(span(section, 0, size))
		if err != nil {
			return err
		}
		section = section[size:]

		number := 0
		if n := len(file.Objects); n > 0 {
			number = file.Objects[n-1].Unit + 1
		}
		for _, object := range unit.Objects {
			if len(object.Kernels)+len(object.Globals) > 0 { // nvcc links an empty one into every library
				object.Unit = number
				file.Objects = append(file.Objects, object)
			}
		}
	}
}

func unitSize(section []byte) (uint64, error) {
	switch {
	case hasMagic(section, compressedBundleMagic+"\x01\x00"):
		// Version 1 states no length, so the next bundle is the only sign of its end.
		size := bundleAlignment
		for size < len(section) && !hasMagic(section[size:], compressedBundleMagic) {
			size += bundleAlignment
		}
		return uint64(min(size, len(section))), nil
	case hasMagic(section, compressedBundleMagic), hasMagic(section, bundleMagic), hasMagic(section, fatbinMagic):
		return imageSize(peekInto(section))
	}
	return 0, errTruncated
}

func (f *elfFile) exports() []string {
	var names []string
	for symbol := range f.symbols(elf.SHT_DYNSYM) {
		if symbol.section != nil && symbol.binding != elf.STB_LOCAL {
			names = append(names, symbol.name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (f *elfFile) needed() []string {
	const entrySize = 16
	var needed []string
	entries, names := f.table(elf.SHT_DYNAMIC)
	for ; len(entries) > 0; entries = entries[entrySize:] {
		if elf.DynTag(le.Uint64(entries)) == elf.DT_NEEDED {
			needed = append(needed, names.at(le.Uint64(entries[8:])))
		}
	}
	return needed
}
