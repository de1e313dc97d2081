// Package inspect describes a file of device code to a person. It runs nothing from the file.
package inspect

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/compile"
)

const maxFileBytes = 4 << 30

// Read reads a code object, a bundle or a shared library.
func Read(path string) (*codeobject.File, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > maxFileBytes:
		return nil, fmt.Errorf("%s is larger than the %s that a code object may be", path, humanize.IBytes(maxFileBytes))
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file, err := codeobject.Read(data)
	switch {
	case err != nil && compile.IsSource(path):
		return nil, fmt.Errorf("%s is source: compile it with `loader build` first", path)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

// Write lists a file's targets, kernels, variables, exports and needed libraries.
func Write(w io.Writer, path string, file *codeobject.File) {
	line := func(depth int, format string, args ...any) {
		fmt.Fprintln(w, strings.Repeat("  ", depth)+report.Line(fmt.Sprintf(format, args...)))
	}
	line(0, "%s: %s", path, file.Format)
	if len(file.Objects) == 0 {
		line(0, "no device code")
	}
	for _, object := range file.Objects {
		line(0, "%s", heading(object, file.Objects[len(file.Objects)-1].Unit > 0))
		for _, kernel := range object.Kernels {
			line(1, "kernel %s(%s)%s", kernel.Label, parameters(kernel), limits(kernel))
		}
		for _, global := range object.Globals {
			line(1, "variable %s, %s", global.Label, english.Plural(global.Size, "byte", ""))
		}
	}
	list := func(title string, names []string) {
		if len(names) > 0 {
			line(0, "%s", title)
		}
		for _, name := range names {
			if demangled := codeobject.Demangle(name); demangled != name {
				name += "  " + demangled
			}
			line(1, "%s", name)
		}
	}
	list("exports", file.Exports)
	list("needs", file.Needed)
}

func heading(object codeobject.Object, severalUnits bool) string {
	text := fmt.Sprintf("%s (%s, %s", object.Arch, object.Backend, object.Format)
	if object.WarpSize != 0 && object.Backend != driver.NVIDIA {
		text += fmt.Sprintf(", warp size %d", object.WarpSize)
	}
	if severalUnits {
		text += fmt.Sprintf(", source file %d", object.Unit+1)
	}
	return text + "): " + english.Plural(len(object.Kernels), "kernel", "")
}

func parameters(kernel codeobject.Kernel) string {
	var params []string
	for _, p := range kernel.Params {
		size := english.Plural(p.Size, "byte", "")
		switch p.Kind {
		case codeobject.Pointer:
			params = append(params, cmp.Or(p.Spelling, "pointer"))
		case codeobject.Unknown, codeobject.ByValue, codeobject.Named:
			params = append(params, strings.TrimSpace(p.Spelling+" ["+size+"]"))
		default:
			params = append(params, cmp.Or(p.Spelling, string(p.Kind)+" ["+size+"]"))
		}
	}
	return strings.Join(params, ", ")
}

func limits(kernel codeobject.Kernel) string {
	const deviceLimit = 1024 // what AMD's compiler records for a kernel without a bound
	var text string
	if kernel.MaxThreads != 0 && kernel.MaxThreads != deviceLimit {
		text += fmt.Sprintf(", at most %d threads", kernel.MaxThreads)
	}
	if kernel.StaticShared != 0 {
		text += fmt.Sprintf(", %d bytes shared", kernel.StaticShared)
	}
	return text
}
