package libcall

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"github.com/hiploader/hiploader/internal/sys/debugfile"
)

var ownMachine = map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[runtime.GOARCH]

// checkFile refuses what dlopen would hang on (a pipe), crash on (a truncated
// file) or call missing (another processor's code). It leaves the rest to dlopen,
// whose messages are the ones that people know.
func checkFile(path string) (hasDebugInfo bool, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return false, nil
	}
	if !info.Mode().IsRegular() {
		return false, fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return false, nil
	}
	defer file.Close()

	var header elf.Header64
	if binary.Read(file, binary.LittleEndian, &header) != nil || string(header.Ident[:4]) != elf.ELFMAG ||
		elf.Class(header.Ident[elf.EI_CLASS]) != elf.ELFCLASS64 || elf.Data(header.Ident[elf.EI_DATA]) != elf.ELFDATA2LSB {
		return false, nil
	}
	if machine := elf.Machine(header.Machine); machine != ownMachine {
		return false, fmt.Errorf("%s is built for %s, not for this machine's %s", path, machineName(machine), machineName(ownMachine))
	}
	if !isWhole(file, header, uint64(info.Size())) {
		return false, fmt.Errorf("%s is truncated: its headers describe more than its %d bytes", path, info.Size())
	}
	defer func() { _ = recover() }() // debug/elf can panic on a damaged file
	parsed, err := elf.NewFile(file)
	if err == nil && isExecutable(parsed) {
		return false, fmt.Errorf("%s is an executable, not a library: run it with `loader exec`", path)
	}
	if err != nil || debugfile.HasInfo(parsed) {
		return err == nil, nil
	}
	separate := debugfile.Open(path, parsed)
	defer separate.Close()
	return separate != nil, nil
}

func isExecutable(file *elf.File) bool {
	flags, _ := file.DynValue(elf.DT_FLAGS_1) // dlopen will say what is damaged
	return file.Type == elf.ET_EXEC || len(flags) > 0 && elf.DynFlag1(flags[0])&elf.DF_1_PIE != 0
}

func isWhole(file io.ReaderAt, header elf.Header64, size uint64) bool {
	holds := func(offset, length uint64) bool { return offset <= size && length <= size-offset }
	segments := make([]elf.Prog64, header.Phnum)
	table := io.NewSectionReader(file, int64(header.Phoff), int64(binary.Size(segments)))
	if binary.Read(table, binary.LittleEndian, segments) != nil {
		return false
	}
	for _, segment := range segments {
		if elf.ProgType(segment.Type) == elf.PT_LOAD && !holds(segment.Off, segment.Filesz) {
			return false
		}
	}
	return holds(header.Shoff, uint64(header.Shnum)*uint64(header.Shentsize))
}

func machineName(m elf.Machine) string { return strings.ToLower(strings.TrimPrefix(m.String(), "EM_")) }
