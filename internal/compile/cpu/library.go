package cpu

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/falloff"
	"github.com/hiploader/hiploader/internal/compile/option"
	"github.com/hiploader/hiploader/internal/compile/run"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

var checksUndefined = lazy.Regexp(`^-fsanitize=.*undefined`)

// severalSources is for the units of a library that has more than one of C++.
const severalSources = "-D__HIPLOADER_SEVERAL_SOURCES__"

type libraryCompiler struct{ toolchain }

// NewLibrary makes a compiler of shared libraries, from host and device source.
func NewLibrary(target driver.Target) (run.Compiler[driver.Library], error) {
	t, err := newToolchain(target)
	return libraryCompiler{t}, err
}

func (c libraryCompiler) Compile(scratch run.Scratch, l driver.Library) (run.Output, error) {
	b, err := c.begin(scratch, slices.Concat(l.Options, l.LinkOptions))
	if err != nil {
		return run.Output{}, err
	}

	b.options.compiler = append(option.TypeFlags(b.clang, b.options.compiler), b.options.compiler...)
	if !b.clang && slices.ContainsFunc(b.options.compiler, checksUndefined().MatchString) { // deviceFlags would turn its reports into traps
		b.options.compiler = append([]string{"-fno-sanitize-undefined-trap-on-error"}, b.options.compiler...)
	}
	b.alone = falloff.IsAlone(l)
	b.wantInstrumented(l.Checked)
	units := b.libraryUnits(l.Files)
	if err := run.Each(len(units), func(i int) error { return b.preprocessUnit(units[i]) }); err != nil {
		return run.Output{}, err
	}
	b.plainCode = !slices.ContainsFunc(units, (*unit).usesOurHeaders)
	objects := make([]string, len(units))
	err = run.Each(len(units), func(i int) error {
		objects[i] = b.file(units[i], filepath.Base(units[i].Path)+".o")
		return b.compileObject(units[i], objects[i])
	})
	if err != nil {
		return run.Output{}, err
	}

	deviceCode := slices.ContainsFunc(units, func(u *unit) bool { return u.rewritten.DeviceCode })
	library, linkerRead := b.scratch.Path("library.so"), b.scratch.Path("linker-read")
	log, err := b.linkBoth(units, objects, func(objects []string) (string, error) {
		return b.run(b.linkFlags(deviceCode), b.options.compiler, objects, b.options.linker, runPaths(b.options.linker),
			[]string{"-Xlinker", "--version-script=" + b.scratch.Header("hiploader/private.map")},
			[]string{"-pthread", "-ldl", "-o", library}, run.ListLinkerReads(linkerRead))
	})
	if err != nil {
		return run.Output{}, err
	}
	image, err := os.ReadFile(library)
	if err == nil && deviceCode {
		image, err = b.addManifest(image, units, nil)
	}
	if err != nil {
		return run.Output{}, err
	}
	return b.output(image, log, units, linkerRead)
}

func (b *build) libraryUnits(files []driver.SourceFile) (units []*unit) {
	var cxx []*unit
	for i, file := range files {
		u := &unit{SourceFile: file, folder: strconv.Itoa(i), language: "c++", hostCode: true}
		units = append(units, u)
		switch run.Extension(file.Path) {
		case ".c":
			u.language = "c"
			continue
		case ".cu":
			u.flags = []string{"-D__CUDACC__", "-include", b.scratch.Header("cuda_runtime.h")}
			if strings.Contains(file.Text, "hip/hip_runtime.h") { // ported code often keeps its file's name
				u.flags = append(u.flags, "-D__HIPCC__")
			}
		case ".hip":
			u.flags = []string{"-D__HIP__", "-D__HIPCC__", "-D__HIP_PLATFORM_AMD__", "-include", b.scratch.Header("hip/hip_runtime.h")}
		default:
			u.flags = []string{"-D__HIP__", "-D__HIPCC__", "-D__HIP_PLATFORM_AMD__"}
		}
		if b.fusesDeviceCodeAlone(u) {
			u.flags = append(u.flags, "-D__HIPLOADER_FUSE_DEVICE_CODE__")
		}
		cxx = append(cxx, u)
	}
	if len(cxx) > 1 {
		for _, u := range cxx {
			u.flags = append(u.flags, severalSources)
		}
	}
	return units
}

func (b *build) compileObject(u *unit, object string) error {
	if u.language != "c" {
		return b.compileHIP(u, object)
	}
	return falloff.Compile(u.preprocessed, b.alone, func(text string) error {
		input, err := b.scratch.Write(filepath.Join(u.folder, "plain.i"), text)
		if err != nil {
			return err
		}
		return b.translate(u, commonFlags, []string{"-std=" + b.options.cStandard}, b.optimiserFlags(), b.options.compiler,
			[]string{"-x", "cpp-output", input, "-c", "-o", object})
	})
}

// runPaths let dlopen find a library wherever the linker did.
func runPaths(linker []string) (flags []string) {
	for i := 1; i < len(linker); i++ {
		if folder, err := filepath.Abs(linker[i]); linker[i-1] == "-L" && err == nil {
			flags = append(flags, "-Xlinker", "-rpath="+folder)
		}
	}
	return flags
}
