package host

import (
	"context"
	"slices"

	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/engine"
)

// DefaultSymbol is the function that a [Call] calls unless it names another.
const DefaultSymbol = engine.DefaultSymbol

// Call is one function of a shared library, and what it has to return.
type Call struct {
	// Path is the library, or a source file that is built into one.
	Path string
	// Symbol is a function without parameters, or main. If empty, [DefaultSymbol].
	Symbol string
	// Args are for main, after Argv0, which is by default the library's absolute path.
	Argv0 string
	Args  []string
	// Expect is a number, or "any" to ask only that the function survive. If empty,
	// DefaultSymbol passes by returning a positive number, and any other by returning 0.
	Expect string
	// Returns is "int", the default, "bool" or "void".
	Returns string
	// ReadPaths may be read, besides the library's folder and its dependencies.
	ReadPaths []string
}

// Validate reports what is wrong with c, whatever its library is.
func (c Call) Validate() error { return c.check().Validate() }

func (c Call) check() *engine.Check {
	return &engine.Check{
		Name:   c.Path,
		Code:   engine.Call{Files: []string{c.Path}, Symbol: c.Symbol, Argv0: c.Argv0, Argv: c.Args},
		Expect: engine.Expect{Result: c.Expect, Returns: c.Returns},
	}
}

// RunCall opens a library in a fresh process, binding all its symbols at once,
// calls the function, waits for the device and closes the library. Whatever
// happens is in the step.
func RunCall(ctx context.Context, config Config, call Call) (step report.Step) {
	config.AllowRead = slices.Concat(config.AllowRead, call.ReadPaths)
	engine.Run(ctx, engine.Config(config), call.check(), func(s report.Step) { step = s })
	return step
}
