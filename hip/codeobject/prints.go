package codeobject

import (
	"bytes"
	"debug/elf"
	"slices"
)

// printFunctions are what printf becomes: on NVIDIA, and after a C++ compiler's optimisations.
var printFunctions = []string{"vprintf", "printf", "__printf_chk", "puts", "putchar", "putc"}

// Prints reports whether the code in an [Object]'s Image may call printf.
func Prints(image []byte) bool {
	prints, _ := callsPrintf(image) // a corrupt image does not load, and so prints nothing
	return prints
}

func callsPrintf(image []byte) (prints bool, err error) {
	defer reportInvalid(&err)
	if !hasMagic(image, elf.ELFMAG) {
		return bytes.Contains(image, []byte("vprintf")), nil
	}
	f, err := parseELF(image)
	if err != nil {
		return false, err
	}
	table := elf.SHT_DYNSYM
	switch f.machine {
	case elf.EM_AMDGPU:
		return bytes.Contains(f.note(amdNoteOwner, amdNoteMetadata), []byte("hidden_hostcall_buffer")), nil
	case elf.EM_CUDA:
		table = elf.SHT_SYMTAB
	}
	for symbol := range f.symbols(table) {
		if symbol.section == nil && slices.Contains(printFunctions, symbol.name) {
			return true, nil
		}
	}
	return false, nil
}
