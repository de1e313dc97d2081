package interpose

import (
	"debug/elf"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/nvidia"
	"github.com/hiploader/hiploader/internal/process/sandbox"
	"github.com/hiploader/hiploader/internal/sys/dl"
	"github.com/hiploader/hiploader/internal/sys/toolkit"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

var (
	cudaLibrary   = lazy.Regexp(`^libcuda(rt)?\.so`)
	systemLibrary = lazy.Regexp(`^(ld-linux|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)\.so)`)
)

// hookRuntimeOf sets p.vendor, if the library at path uses the runtime of the process's back end.
func (p *interposer) hookRuntimeOf(path string) error {
	needed, hasFatbin := dependencies(path)
	if !hasFatbin && slices.ContainsFunc(needed, func(name string) bool { return !systemLibrary().MatchString(name) }) {
		for _, file := range sandbox.LibraryFiles(path) { // the library may be a test of one that it links
			more, has := dependencies(file)
			needed, hasFatbin = append(needed, more...), hasFatbin || has
		}
	}
	hook, runtime := p.hookCUDA, "libcuda.so.1"
	if i := slices.IndexFunc(needed, func(name string) bool { return strings.HasPrefix(name, "libamdhip64.so") }); i >= 0 && p.Backend == driver.AMD {
		kit, err := toolkit.ROCm()
		if err == nil {
			runtime, err = kit.Library(needed[i])
		}
		if hook = p.hookROCm; err != nil {
			return err
		}
	} else if p.Backend != driver.NVIDIA || !hasFatbin && !slices.ContainsFunc(needed, needsCUDA) || !nvidia.Installed() {
		return nil
	}
	library, err := dl.Open(runtime, dl.Now)
	if err != nil {
		return err
	}
	return hook(library)
}

func needsCUDA(soname string) bool {
	return cudaLibrary().MatchString(soname) || vendorLibrary().MatchString("/"+soname)
}

// dependencies finds none in a file that cannot be read, of which dlopen will say what is wrong.
func dependencies(path string) (needed []string, hasFatbin bool) {
	defer func() { _ = recover() }() // debug/elf can panic on a damaged file
	file, err := elf.Open(path)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	needed, _ = file.ImportedLibraries()
	return needed, file.Section(".nv_fatbin") != nil
}
