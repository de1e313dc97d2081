package sandbox

import (
	"bytes"
	"debug/elf"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxDependencies bounds the work that a crafted library can cause.
const maxDependencies = 1024

// LibraryFiles lists, for Policy.Read, a library and the dependencies that its run
// paths lead to. Only ELF files are listed, so a library cannot open up others by naming them.
func LibraryFiles(library string) []string {
	library, err := filepath.Abs(library)
	if err != nil {
		return nil
	}
	walk := dependencyWalk{searchPath: filepath.SplitList(os.Getenv("LD_LIBRARY_PATH"))}
	walk.visit(library, nil)
	return walk.found
}

// LibraryFolders lists, for Policy.Folders, the folder of a library and, if that
// is a link, the folder of its target.
func LibraryFolders(library string) []string {
	folders := []string{filepath.Dir(library)}
	if target := resolve(library); !unnamed(target) {
		folders = append(folders, filepath.Dir(target))
	}
	return resolveAll(folders)
}

// ImageFiles is LibraryFiles for a library that is in memory.
func ImageFiles(image []byte) []string {
	walk := dependencyWalk{searchPath: filepath.SplitList(os.Getenv("LD_LIBRARY_PATH"))}
	if needed, runPath, ok := readDynamic(bytes.NewReader(image), ""); ok {
		walk.visitNeeded(needed, runPath)
	}
	return walk.found
}

type dependencyWalk struct {
	searchPath []string
	found      []string
}

func (w *dependencyWalk) visit(path string, inherited []string) {
	if len(w.found) >= maxDependencies || slices.Contains(w.found, path) {
		return
	}
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return
	}
	file, err := os.Open(path)
	if err != nil {
		return
	}
	needed, runPath, ok := readDynamic(file, filepath.Dir(path))
	if file.Close(); ok {
		w.found = append(w.found, path)
		w.visitNeeded(needed, append(runPath, inherited...))
	}
}

func (w *dependencyWalk) visitNeeded(needed, runPath []string) {
	for _, name := range needed {
		if strings.Contains(name, "/") {
			w.visit(name, runPath)
			continue
		}
		for _, folder := range slices.Concat(runPath, w.searchPath) {
			w.visit(filepath.Join(folder, name), runPath)
		}
	}
}

func readDynamic(library io.ReaderAt, folder string) (needed, runPath []string, ok bool) {
	defer func() { _ = recover() }() // debug/elf can panic on a damaged file
	file, err := elf.NewFile(library)
	if err != nil || file.Type != elf.ET_DYN && file.Type != elf.ET_EXEC { // a core dump is ELF too
		return nil, nil, false
	}
	// What cannot be read here is left for the system's loader to report.
	needed, _ = file.DynString(elf.DT_NEEDED)
	origin := strings.NewReplacer("$ORIGIN", folder, "${ORIGIN}", folder)
	for _, tag := range []elf.DynTag{elf.DT_RPATH, elf.DT_RUNPATH} {
		lists, _ := file.DynString(tag)
		for _, list := range lists {
			runPath = append(runPath, filepath.SplitList(origin.Replace(list))...)
		}
	}
	return needed, runPath, true
}
