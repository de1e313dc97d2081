package cpu

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/run"
)

// nameVariable, with a number, points at what a name expression names.
const nameVariable = codeobject.ReservedPrefix + "name_"

type programCompiler struct{ toolchain }

// New makes a compiler of code objects. A target with the plain name of this
// machine's architecture gets code for the best level that its processor has.
func New(target driver.Target) (run.Compiler[driver.Program], error) {
	t, err := newToolchain(target)
	return programCompiler{t}, err
}

func (c programCompiler) Compile(scratch run.Scratch, p driver.Program) (run.Output, error) {
	b, err := c.begin(scratch, p.Options)
	if err != nil {
		return run.Output{}, err
	}
	b.wantInstrumented(p.Checked)
	// Headers lie beside the source, where quoted includes look first.
	const folder = "program/a/b/c" // deep enough for a name such as "../x.h"
	for name, text := range p.Headers {
		if _, err := b.scratch.Write(filepath.Join(folder, name), run.Named(name, text)); err != nil {
			return run.Output{}, &driver.CompileError{Message: fmt.Sprintf("the header %q: %v", name, err)}
		}
	}
	u := &unit{
		SourceFile: driver.SourceFile{Path: cmp.Or(p.File, run.UnnamedSource), Text: p.Source + "\n" + nameExpressions(p.Names)},
		folder:     folder,
		language:   "c++",
		flags:      slices.Concat(devicePassMacros, []string{"-D__HIP__", "-D__HIPCC__", "-D__HIPCC_RTC__", "-I", b.scratch.Path(folder), "-include", b.scratch.Header("hiploader/device.h")}),
	}
	object, module := b.scratch.Path("module.o"), b.scratch.Path("module.so")
	if err := b.preprocessUnit(u); err != nil {
		return run.Output{}, err
	}
	if err := b.compileHIP(u, object); err != nil {
		return run.Output{}, err
	}
	var depFiles []string
	flags := slices.Concat([]string{"-Wno-unused-command-line-argument", "-o", module, "-Wl,-z,defs"}, b.linkFlags(false), b.options.linker)
	if len(b.options.linker) > 0 { // else it reads only the compiler's own libraries
		depFiles = []string{b.scratch.Path("linker-read")}
		flags = append(flags, run.ListLinkerReads(depFiles[0])...)
	}
	log, err := b.linkBoth([]*unit{u}, []string{object}, func(objects []string) (string, error) {
		// Few kernels need libstdc++, and reading its symbols is half of a link.
		if log, err := b.run(b.options.compiler, objects, flags, []string{"-nodefaultlibs", "-lm", "-lc", "-lgcc"}); err == nil {
			return log, nil
		}
		return b.run(b.options.compiler, objects, flags)
	})
	if err != nil {
		return run.Output{}, err
	}
	image, err := os.ReadFile(module)
	if err != nil {
		return run.Output{}, err
	}
	if image, err = b.addManifest(image, []*unit{u}, p.Names); err != nil {
		return run.Output{}, err
	}
	return b.output(image, log, []*unit{u}, depFiles...)
}

func nameExpressions(names []string) string {
	var text strings.Builder
	for i, name := range names {
		operand := strings.TrimPrefix(strings.TrimSpace(name), "&")
		text.WriteString("\n" + run.Named("name expression "+name,
			fmt.Sprintf(`extern "C" { auto %s%d = &%s; }`, nameVariable, i, operand)))
	}
	return text.String()
}
