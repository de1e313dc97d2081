package launch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile"
)

const maxCodeBytes = 2 << 30

// Compiled is a Spec with its code for one target. It may be run many times.
type Compiled struct {
	Spec
	// Log holds the compiler's warnings.
	Log string

	image  []byte
	object *codeobject.Object
	origin string // empty unless it was compiled from source
	// readSource gives the files that a finding may quote.
	readSource func(file string) string
}

// Image is the compiled code.
func (c *Compiled) Image() []byte { return c.image }

// Compile compiles the source, or reads the code object. globals are the variables that will be set.
func (s *Spec) Compile(ctx context.Context, tools compile.Toolchain, target driver.Target, globals []string) (*Compiled, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	if s.Text != "" {
		return s.compileSource(ctx, tools, target, s.Text, globals)
	}
	if compile.IsSource(s.File) {
		source, err := compile.ReadSource(s.File)
		if err != nil {
			return nil, err
		}
		return s.compileSource(ctx, tools, target, source, globals)
	}
	if info, err := os.Stat(s.File); err == nil && (!info.Mode().IsRegular() || info.Size() > maxCodeBytes) {
		return nil, fmt.Errorf("%s is not a code object: expected a regular file of at most %d GiB", s.File, maxCodeBytes>>30)
	}
	image, err := os.ReadFile(s.File)
	if err != nil {
		return nil, err
	}
	compiled, err := s.pick(image, target)
	if errors.Is(err, driver.InvalidImage) {
		// Kernels are also kept in .h, .cuh and .txt files.
		if source, _ := compile.ReadSource(s.File); strings.Contains(source, "__global__") {
			return s.compileSource(ctx, tools, target, source, globals)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.File, err)
	}
	compiled.readSource = tools.Sources(driver.Program{File: s.File})
	return compiled, nil
}

func (s *Spec) pick(image []byte, target driver.Target) (*Compiled, error) {
	file, err := codeobject.Read(image)
	if err != nil {
		return nil, err
	}
	object, err := file.For(target)
	if errors.Is(err, driver.NotSupported) { // a library made of several source files
		if object, err = file.ForKernel(target, s.Kernel); err == nil {
			image = object.Image
		}
	}
	return &Compiled{Spec: *s, image: image, object: object}, err
}

// No code object records a variable's type, but each records a kernel's. So
// the type of g is found as that of the parameter of typeProbe<decltype(g)>.
const (
	typeProbe       = "hiploader_type_of"
	typeProbeSource = `

template <class T> struct hiploader_element { using type = T; };
template <class T, decltype(sizeof(0)) N> struct hiploader_element<T[N]> : hiploader_element<T> {};
template <class T> __global__ void ` + typeProbe + `(T*) {}
`
)

func probeFor(global string) string {
	return typeProbe + "<hiploader_element<decltype(" + global + ")>::type>"
}

// compileSource passes name expressions to the compiler only when it has to. So the
// checks of one file share a compile, and a misspelt name gets a list of the right ones.
func (s *Spec) compileSource(ctx context.Context, tools compile.Toolchain, target driver.Target, source string, globals []string) (*Compiled, error) {
	program := driver.Program{Source: source, File: s.File, Options: s.Options}
	build := func() (*Compiled, error) {
		result, err := tools.Program(ctx, target, program)
		if err != nil {
			return nil, err
		}
		compiled, err := s.pick(result.Image, target)
		if err == nil {
			compiled.origin, compiled.Log, compiled.readSource = result.Origin(), result.Log, tools.Sources(program)
		}
		return compiled, err
	}
	if strings.Contains(s.Kernel, "<") {
		program.Names = []string{s.Kernel}
	}
	plain, err := build()
	if failed := sourceError(ctx, err); failed != nil && program.Names != nil {
		program.Names = nil
		if unnamed, sourceErr := build(); sourceErr == nil { // so the name is at fault
			if _, missing := unnamed.object.Kernel(s.Kernel); missing != nil {
				failed.Message = missing.Error() + "; " + failed.Message
			}
		}
	}
	if err != nil {
		return nil, err
	}

	_, missing := plain.object.Kernel(s.Kernel)
	if missing == nil && len(globals) == 0 {
		return plain, nil
	}
	if missing != nil {
		program.Names = []string{s.Kernel}
	}
	for _, global := range globals {
		if _, err := plain.object.Global(global); missing == nil {
			missing = err
		}
		program.Names = append(program.Names, "&"+global, probeFor(global))
		program.Source = source + typeProbeSource
	}
	named, err := build()
	if sourceError(ctx, err) != nil {
		return plain, missing
	}
	return named, err
}

// sourceError is err if the compiler finished, and found its input wrong.
func sourceError(ctx context.Context, err error) *driver.CompileError {
	if failed, ok := errors.AsType[*driver.CompileError](err); ok && ctx.Err() == nil && !errors.Is(err, context.DeadlineExceeded) {
		return failed
	}
	return nil
}

// typeOfGlobal is that of its elements, if it is an array. It may be unknown.
func (c *Compiled) typeOfGlobal(name string) codeobject.Type {
	if probe, err := c.object.Kernel(probeFor(name)); err == nil && len(probe.Params) == 1 {
		return probe.Params[0].Elem
	}
	return codeobject.Type{}
}
