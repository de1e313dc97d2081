package dl

import (
	"debug/elf"
	"os"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Tags reads the object's dynamic section. glibc has relocated the addresses of its tables.
func (m *LinkMap) Tags() map[elf.DynTag]uintptr {
	values := map[elf.DynTag]uintptr{}
	for at := m.Dynamic; ; at += unsafe.Sizeof(elf.Dyn64{}) {
		entry := Pointer[elf.Dyn64](at)
		if elf.DynTag(entry.Tag) == elf.DT_NULL {
			return values
		}
		values[elf.DynTag(entry.Tag)] = uintptr(entry.Val)
	}
}

// importKinds are the relocations that fill a slot of the global offset table.
var importKinds = map[string][]uint32{
	"amd64": {uint32(elf.R_X86_64_GLOB_DAT), uint32(elf.R_X86_64_JMP_SLOT)},
	"arm64": {uint32(elf.R_AARCH64_GLOB_DAT), uint32(elf.R_AARCH64_JUMP_SLOT)},
}[runtime.GOARCH]

// Rebind makes the object call function in place of those that it imports by these names.
func (m *LinkMap) Rebind(function uintptr, names ...string) {
	tags, page := m.Tags(), uintptr(os.Getpagesize())
	for table, size := range map[elf.DynTag]elf.DynTag{elf.DT_JMPREL: elf.DT_PLTRELSZ, elf.DT_RELA: elf.DT_RELASZ} { //nolint:misspell // ELF's name
		for _, relocation := range unsafe.Slice(Pointer[elf.Rela64](tags[table]), tags[size]/unsafe.Sizeof(elf.Rela64{})) {
			if !slices.Contains(importKinds, elf.R_TYPE64(relocation.Info)) {
				continue
			}
			symbol := Pointer[elf.Sym64](tags[elf.DT_SYMTAB] + uintptr(elf.R_SYM64(relocation.Info))*elf.Sym64Size)
			if elf.SectionIndex(symbol.Shndx) != elf.SHN_UNDEF || !slices.Contains(names, GoString(tags[elf.DT_STRTAB]+uintptr(symbol.Name))) {
				continue
			}
			slot := m.Base + uintptr(relocation.Off)
			if unix.Mprotect(Bytes(slot&^(page-1), int(page)), unix.PROT_READ|unix.PROT_WRITE) == nil {
				*Pointer[uintptr](slot) = function
			}
		}
	}
}
