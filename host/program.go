package host

import (
	"context"

	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/engine"
)

// Program is an executable, and how it has to exit.
type Program struct {
	// Path is a file, or if there is none of that name, a command in PATH.
	Path string
	Args []string
	// Expect is the exit code that passes, by default 0, or "any" to ask only that the program survive.
	Expect string
	// EachTest gives each test of a GoogleTest or Catch2 program a step and a process.
	EachTest bool
}

// RunProgram runs an executable, confined and watched. It returns one step, or with
// EachTest one for each test, in the order in which they ended.
func RunProgram(ctx context.Context, config Config, program Program) (steps []report.Step) {
	check := &engine.Check{
		Code:   engine.Program{Path: program.Path, Args: program.Args, EachTest: program.EachTest},
		Expect: engine.Expect{Result: program.Expect},
	}
	if !program.EachTest {
		check.Name = program.Path
	}
	engine.Run(ctx, engine.Config(config), check, func(s report.Step) { steps = append(steps, s) })
	return steps
}
