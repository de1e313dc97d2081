package host

import (
	"context"
	"fmt"
	"slices"

	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/engine"
	"github.com/hiploader/hiploader/internal/engine/argument"
)

// DefaultSymbol is the function that a [Call] calls unless it names another.
const DefaultSymbol = engine.DefaultSymbol

// Call is one function of a shared library, and what it has to return.
type Call struct {
	// Path is the library, or a source file that is built into one.
	Path string
	// Symbol is a C or C++ function, or main. If empty, [DefaultSymbol].
	Symbol string
	// Args are the command line of main, after Argv0, which is by default the library's absolute path.
	// For another function they are its data, as `loader call --arg` takes it: "x.npy", "f32:1024,want=y.npy", "2.5".
	Argv0 string
	Args  []string
	// Rtol and Atol replace the tolerances that each buffer's type and wanted values give. Seed is that of fill=random.
	Rtol, Atol *float64
	Seed       uint64
	// Expect is a number, or "any" to ask only that the function survive. If empty,
	// DefaultSymbol passes by returning a positive number, and any other by returning 0.
	Expect string
	// Returns is "int", the default, "bool" or "void".
	Returns string
	// ReadPaths may be read, besides the library's folder and its dependencies.
	ReadPaths []string
}

// Validate reports what is wrong with c, whatever its library is.
func (c Call) Validate() error {
	_, err := c.check()
	return err
}

func (c Call) check() (check *engine.Check, err error) {
	code := engine.Call{Files: []string{c.Path}, Symbol: c.Symbol, Argv0: c.Argv0}
	args := argument.List{Rtol: c.Rtol, Atol: c.Atol, Seed: c.Seed}
	if c.Symbol == "main" {
		code.Argv = c.Args
	} else if args.Args, err = argument.Parse(c.Args, ""); err != nil {
		err = fmt.Errorf("%w; only main takes a command line", err)
	}
	check = &engine.Check{Name: c.Path, Code: code, Args: args, Expect: engine.Expect{Result: c.Expect, Returns: c.Returns}}
	if err == nil {
		err = check.Validate()
	}
	return check, err
}

// RunCall opens a library in a fresh process, binding all its symbols at once,
// calls the function, waits for the device and closes the library. Whatever
// happens is in the step.
func RunCall(ctx context.Context, config Config, call Call) (step report.Step) {
	config.AllowRead = slices.Concat(config.AllowRead, call.ReadPaths)
	check, err := call.check()
	if err != nil {
		check = &engine.Check{Name: call.Path, Code: engine.Broken{Err: err}}
	}
	engine.Run(ctx, engine.Config(config), check, func(s report.Step) { step = s })
	return step
}
