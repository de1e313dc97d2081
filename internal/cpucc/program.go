package cpucc

import (
	"cmp"
	"context"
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
func New(target driver.Target) (driver.Compiler[driver.Program], error) {
	t, err := newToolchain(target)
	return programCompiler{t}, err
}

func (c programCompiler) Compile(ctx context.Context, p driver.Program) (driver.Output, error) {
	b, err := c.begin(p.Options)
	if err != nil {
		return driver.Output{}, err
	}
	defer b.scratch.Close()

	// Headers lie beside the source, where quoted includes look first.
	const folder = "program/a/b/c" // deep enough for a name such as "../x.h"
	for name, text := range p.Headers {
		if _, err := b.scratch.Write(filepath.Join(folder, name), run.Named(name, text)); err != nil {
			return driver.Output{}, &driver.CompileError{Message: fmt.Sprintf("the header %q: %v", name, err)}
		}
	}
	u := &unit{
		SourceFile: driver.SourceFile{Path: cmp.Or(p.File, "source.hip"), Text: p.Source + "\n" + nameExpressions(p.Names)},
		folder:     folder,
		language:   "c++",
		flags:      slices.Concat(devicePassMacros, []string{"-D__HIPCC__", "-D__HIPCC_RTC__", "-I", b.scratch.Path(folder), "-include", filepath.Join(b.include, "hiploader/device.h")}),
	}
	object := b.scratch.Path("module.so")
	err = b.compileHIP(ctx, u, slices.Concat([]string{"-o", object, "-Wl,-z,defs"}, b.linkFlags(false), b.options.linker))
	if err != nil {
		return driver.Output{}, err
	}
	image, err := os.ReadFile(object)
	if err != nil {
		return driver.Output{}, err
	}
	if image, err = b.addManifest(image, []*unit{u}, p.Names); err != nil {
		return driver.Output{}, err
	}
	return b.output(image, "", []*unit{u})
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
