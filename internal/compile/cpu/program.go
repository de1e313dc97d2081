package cpu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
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

// builtIn has the headers that hiprtc needs no include for, and the words that
// show them to be missing. Reading them all would slow every compile.
var builtIn = []struct{ header, names string }{
	{"hip/hip_fp16.h", `(__)?half2?|__\w*half\w*`},
	{"hip/hip_bfloat16.h", `hip_bfloat16`},
	{"hip/hip_complex.h", `(make_)?hip\w*Complex`},
	{"hip/hip_cooperative_groups.h", `cooperative_groups|namespace name`},
}

func (c programCompiler) Compile(ctx context.Context, p driver.Program) (driver.Output, error) {
	output, err := c.compile(ctx, p)
	var failure *driver.CompileError
	if !errors.As(err, &failure) || ctx.Err() != nil {
		return output, err
	}
	var includes []string
	for _, b := range builtIn {
		if regexp.MustCompile(`\b(` + b.names + `)\b`).MatchString(failure.Log) {
			includes = append(includes, "-include", b.header)
		}
	}
	if includes == nil {
		return output, err
	}
	p.Options = slices.Concat(includes, p.Options)
	return c.compile(ctx, p)
}

func (c programCompiler) compile(ctx context.Context, p driver.Program) (driver.Output, error) {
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
		flags:      slices.Concat(devicePassMacros, []string{"-D__HIP__", "-D__HIPCC__", "-D__HIPCC_RTC__", "-I", b.scratch.Path(folder), "-include", filepath.Join(b.include, "hiploader/device.h")}),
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
