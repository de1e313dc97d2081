// Package debugfile finds the debug information that is kept outside a library, where GDB would look for it.
// A file that belongs to another build is passed over. Callers recover from the panics of debug/elf.
package debugfile

import (
	"bytes"
	"debug/elf"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
)

const systemFolder = "/usr/lib/debug"

// HasInfo reports whether the file itself has debug information.
func HasInfo(file *elf.File) bool {
	return file.Section(".debug_info") != nil || file.Section(".zdebug_info") != nil
}

// Open returns the file that a library's build ID or .gnu_debuglink leads to, or nil.
func Open(path string, library *elf.File) *os.File {
	var candidates []string
	id := buildID(library)
	if len(id) > 1 {
		candidates = append(candidates, fmt.Sprintf("%s/.build-id/%x/%x.debug", systemFolder, id[:1], id[1:]))
	}
	link := smallSection(library, ".gnu_debuglink") // a name, padding and a checksum
	if name, rest, _ := bytes.Cut(link, []byte{0}); len(rest) >= crc32.Size {
		target, _ := filepath.EvalSymlinks(path) // it has been opened
		for _, folder := range []string{filepath.Dir(target), filepath.Dir(path)} {
			for _, place := range []string{folder, folder + "/.debug", systemFolder + folder} {
				candidates = append(candidates, filepath.Join(place, filepath.Base(string(name))))
			}
		}
	}
	matches := func(file *os.File) bool {
		if debug, err := elf.NewFile(file); err != nil || !HasInfo(debug) {
			return false
		} else if id != nil {
			return bytes.Equal(id, buildID(debug))
		}
		sum := crc32.NewIEEE()
		_, err := io.Copy(sum, file)
		return err == nil && sum.Sum32() == library.ByteOrder.Uint32(link[len(link)-crc32.Size:])
	}
	for _, candidate := range candidates {
		if file := openRegular(candidate); file != nil {
			if matches(file) {
				return file
			}
			file.Close()
		}
	}
	return nil
}

// Hidden lists a library's debug file if that may be in the .debug folder beside it, which a sandbox leaves out.
func Hidden(path string) []string {
	defer func() { _ = recover() }()
	target, _ := filepath.EvalSymlinks(path) // else there is no library
	if _, err := os.Stat(filepath.Dir(target) + "/.debug"); err != nil {
		return nil
	}
	file := openRegular(target)
	defer file.Close()
	if library, err := elf.NewFile(file); err == nil {
		if debug := Open(path, library); debug != nil {
			defer debug.Close()
			return []string{debug.Name()}
		}
	}
	return nil
}

// openRegular does not wait on a pipe.
func openRegular(path string) *os.File {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, _ := os.Open(path)
	return file
}

func buildID(file *elf.File) []byte {
	const noteHeader = 16
	if note := smallSection(file, ".note.gnu.build-id"); len(note) > noteHeader {
		return note[noteHeader:]
	}
	return nil
}

func smallSection(file *elf.File, name string) []byte {
	if section := file.Section(name); section == nil || section.Size > 4096 {
		return nil
	}
	return sectionData(file, name, 0)
}

// sectionData is empty if the section is absent or damaged.
func sectionData(file *elf.File, name string, skip int) []byte {
	section := file.Section(name)
	if section == nil {
		return nil
	}
	data, _ := section.Data()
	return data[min(skip, len(data)):]
}
