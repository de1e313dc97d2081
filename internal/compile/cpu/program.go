package cpu

import (
	"cmp"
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
func New(target driver.Target) (run.Compiler[driver.Program], error) {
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

func (c programCompiler) Compile(scratch run.Scratch, p driver.Program) (run.Output, error) {
	b, err := c.begin(scratch, p.Options)
	if err != nil {
		return run.Output{}, err
	}
	output, err := b.compileProgram(p)
	var failure *driver.CompileError
	if !errors.As(err, &failure) {
		return output, err
	}
	var includes []string
	for _, each := range builtIn {
		if regexp.MustCompile(`\b(` + each.names + `)\b`).MatchString(failure.Log) {
			includes = append(includes, "-include", each.header)
		}
	}
	if includes == nil {
		return output, err
	}
	b.options.preprocessor = append(includes, b.options.preprocessor...)
	return b.compileProgram(p)
}

func (b *build) compileProgram(p driver.Program) (run.Output, error) {
	// Headers lie beside the source, where quoted includes look first.
	const folder = "program/a/b/c" // deep enough for a name such as "../x.h"
	for name, text := range p.Headers {
		if _, err := b.scratch.Write(filepath.Join(folder, name), run.Named(name, text)); err != nil {
			return run.Output{}, &driver.CompileError{Message: fmt.Sprintf("the header %q: %v", name, err)}
		}
	}
	u := &unit{
		SourceFile: driver.SourceFile{Path: cmp.Or(p.File, "source.hip"), Text: p.Source + "\n" + nameExpressions(p.Names)},
		folder:     folder,
		language:   "c++",
		flags:      slices.Concat(devicePassMacros, []string{"-D__HIP__", "-D__HIPCC__", "-D__HIPCC_RTC__", "-I", b.scratch.Path(folder), "-include", b.scratch.Header("hiploader/device.h")}),
	}
	object, module := b.scratch.Path("module.o"), b.scratch.Path("module.so")
	if err := b.compileHIP(u, []string{"-c", "-o", object}); err != nil {
		return run.Output{}, err
	}
	link := slices.Concat(b.options.compiler, []string{"-Wno-unused-command-line-argument", object, "-o", module, "-Wl,-z,defs"}, b.linkFlags(false), b.options.linker)
	var depFiles []string
	if len(b.options.linker) > 0 { // else it reads only the compiler's own libraries
		depFiles = []string{b.scratch.Path("linker-read")}
		link = append(link, run.ListLinkerReads(depFiles[0])...)
	}
	// Few kernels need libstdc++, and reading its symbols is half of a link.
	log, err := b.run(link, []string{"-nodefaultlibs", "-lm", "-lc", "-lgcc"})
	if err != nil {
		if log, err = b.run(link); err != nil {
			return run.Output{}, err
		}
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
