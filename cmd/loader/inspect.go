package main

import (
	"bufio"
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

type inspectCommand struct {
	File string `arg:"" help:"A code object, an offload bundle, a fatbin, PTX or a shared library."`
}

func (*inspectCommand) Help() string {
	return `Nothing in the file is run. With --json it also gives lowered names, offsets and name expressions.

Examples:

	loader inspect kernels.co
	loader inspect libmine.so --json`
}

func (c *inspectCommand) Run(a *app) error {
	file, err := readDeviceCode(c.File)
	if err != nil {
		return err
	}
	description := struct {
		Schema int           `json:"schema"`
		Status report.Status `json:"status"`
		Path   string        `json:"file"`
		*codeobject.File
	}{report.Schema, report.Pass, c.File, file}
	return a.print(description, func(w io.Writer) { listDeviceCode(w, c.File, file) })
}

const maxInspectedBytes = 4 << 30

// readDeviceCode reads a code object, a bundle or a shared library.
func readDeviceCode(path string) (*codeobject.File, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > maxInspectedBytes:
		return nil, fmt.Errorf("%s is larger than the %s that a code object may be", path, humanize.IBytes(maxInspectedBytes))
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

// listDeviceCode lists a file's targets, kernels, variables, exports and needed libraries.
func listDeviceCode(out io.Writer, path string, file *codeobject.File) {
	w := bufio.NewWriter(out)
	defer w.Flush()
	line := func(depth int, format string, args ...any) {
		fmt.Fprintln(w, strings.Repeat("  ", depth)+report.Line(fmt.Sprintf(format, args...)))
	}
	line(0, "%s: %s", path, file.Format)
	if len(file.Objects) == 0 {
		line(0, "no device code")
	}
	for _, object := range file.Objects {
		line(0, "%s", objectHeading(object, file.Objects[len(file.Objects)-1].Unit > 0))
		for _, kernel := range object.Kernels {
			line(1, "kernel %s(%s)%s", kernel.Label, kernelParams(kernel), kernelLimits(kernel))
			if kernel.Resources != nil {
				line(2, "%s", strings.Replace(kernel.Resources.String(), "occupancy", "occupancy up to", 1))
			}
			if kernel.Execution != "" {
				line(2, "runs %s", kernel.Execution)
			}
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

func objectHeading(object codeobject.Object, severalUnits bool) string {
	text := fmt.Sprintf("%s (%s, %s", object.Arch, object.Backend, object.Format)
	if object.WarpSize != 0 && object.Backend != driver.NVIDIA {
		text += fmt.Sprintf(", warp size %d", object.WarpSize)
	}
	if severalUnits {
		text += fmt.Sprintf(", source file %d", object.Unit+1)
	}
	return text + "): " + english.Plural(len(object.Kernels), "kernel", "")
}

func kernelParams(kernel codeobject.Kernel) string {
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

func kernelLimits(kernel codeobject.Kernel) string {
	const deviceLimit = 1024 // what AMD's compiler records for a kernel without a bound
	var text string
	if kernel.MaxThreads != 0 && kernel.MaxThreads != deviceLimit {
		text += fmt.Sprintf(", at most %d threads", kernel.MaxThreads)
	}
	if kernel.StaticShared != 0 && kernel.Resources == nil {
		text += fmt.Sprintf(", %d bytes shared", kernel.StaticShared)
	}
	return text
}
