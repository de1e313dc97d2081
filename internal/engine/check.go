package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/engine/argument"
	"github.com/hiploader/hiploader/internal/engine/timing"
	"github.com/hiploader/hiploader/internal/process/reaper"
)

// Check is one unit of work, which is filtered, sharded and scheduled as a whole.
// It has three parts: what runs, with what, and what passes.
type Check struct {
	Plugin, Name string

	Code   Code
	Args   argument.List
	Expect Expect
	Timing timing.Options
	// Reference, if set, gives the results that buffers with want=ref must match. [References] sets it.
	Reference *Reference
	serves    *Reference // of which this check's own run is the run
	// Sweep names the check of which this is a variant. A variant that the device cannot run is skipped.
	Sweep string
	// Swept names the macros that the sweep defines.
	Swept []string

	// These replace the engine's settings, unless they are zero.
	Timeout, CompileTimeout time.Duration
	MemoryLimit             int64
	Backend                 driver.Backend
	WarpSize, Runs          int
	Sanitize                driver.Sanitize
	// These can only lower the engine's.
	ScratchLimit int64
	ProcessLimit int
	// Env is added to the engine's.
	Env []string

	// Dir is the folder of the plugin.toml that describes the check, if one does. Such
	// a file is not trusted, so the paths in it open nothing outside its own project.
	Dir string
	// Definition tells this check from another of the same name. It must be the
	// same on every machine, so it holds no absolute path.
	Definition string
	// Digest is set on a check from a stream. Checks that differ only in their names and shared arrays have the same one.
	Digest string
	// Command is shown to repeat the check if it does not pass.
	Command string
	// CommandFor, if set, gives the Command of each test that [ListTests] makes of the check.
	CommandFor func(name string) string
}

// Code is what a check runs: a [Launch], a [Call], a [Program], a [Provider] or [Broken].
type Code interface {
	// inputs lists the files that hold the code.
	inputs() []string
	// prepare does all that needs no device, and returns the rest.
	prepare(t *task) (run func(), err error)
}

// Expect says what passes, beside the wanted values in a check's arguments.
type Expect struct {
	// Result is for a function or a program, and Returns for a function. They mean what Expect and Returns do in host.Call.
	Result, Returns string
	// Fault, if set, is the only way to pass. It must happen in Phase, which by
	// default is the call or the launch itself.
	Fault driver.FaultKind
	Phase report.Phase
}

// Broken stands for checks that could not be read. It gives one step with that
// error, whatever the filter, so that the others still run and the run still fails.
type Broken struct {
	Err error
	// Step, if set, says more than an error could.
	Step *report.Step
}

func (Broken) inputs() []string                  { return nil }
func (b Broken) prepare(t *task) (func(), error) { return func() { t.emit(*b.Step) }, b.Err }

// Validate finds the mistakes that need no file to be read.
func (c *Check) Validate() (err error) {
	switch code := c.Code.(type) {
	case Launch:
		err = code.Validate()
	case Program:
		err = code.validate(c.Expect)
	case Call:
		if _, _, err = code.request(c.Expect); code.Symbol == "main" && len(c.Args.Args) > 0 {
			err = errors.New("main takes a command line, after --, and no --arg")
		} else if c.Timing.Repeat > 0 && len(c.Args.Args) == 0 {
			err = errors.New("--repeat times a function that has --arg; --runs runs any check again")
		}
	}
	return cmp.Or(c.Args.Validate(), c.Timing.Validate(), err)
}

// Files lists what the check reads and writes, other than headers.
func (c *Check) Files() (inputs, outputs []string) {
	inputs, wanted, outputs := c.Args.Files()
	if c.Reference != nil {
		inputs = append(inputs, c.Reference.check.Code.inputs()...)
	}
	return slices.Concat(c.Code.inputs(), inputs, wanted), outputs
}

// configure returns config with the check's own settings.
func (c *Check) configure(config Config) Config {
	config.Backend, config.WarpSize = cmp.Or(c.Backend, config.Backend), cmp.Or(c.WarpSize, config.WarpSize)
	config.Backend = config.Spec().Backend
	config.Sanitize = cmp.Or(c.Sanitize, config.Sanitize)
	if c.Expect.Fault == driver.Timeout { // only a run without checks can show that
		config.Sanitize = driver.SanitizeOff
	}
	config.Runs = cmp.Or(c.Runs, config.Runs)
	config.Timeout = cmp.Or(c.Timeout, config.Timeout)
	config.CompileTimeout = cmp.Or(c.CompileTimeout, config.CompileTimeout)
	config.MemoryLimit = cmp.Or(c.MemoryLimit, config.MemoryLimit)
	if c.ScratchLimit > 0 {
		config.ScratchLimit = min(c.ScratchLimit, cmp.Or(config.ScratchLimit, reaper.DefaultScratch))
	}
	if c.ProcessLimit > 0 {
		config.ProcessLimit = min(c.ProcessLimit, cmp.Or(config.ProcessLimit, reaper.DefaultProcesses))
	}
	config.Env = slices.Concat(config.Env, c.Env)
	return config
}

// judgeFault gives its verdict to a step that is expected to fault.
func (e Expect) judgeFault(s *report.Step) {
	if e.Fault == "" || s.Status == report.Error || s.Status == report.Unavailable || s.Status == report.Skip {
		return
	}
	expected := fmt.Sprintf("%q", e.Fault)
	inPhase := s.Phase == report.Call || s.Phase == report.Launch
	if e.Phase != "" {
		expected += " in " + string(e.Phase)
		inPhase = s.Phase == e.Phase
	}
	switch {
	case s.Fault == nil:
		s.Status, s.Rule = report.Fail, ""
		s.Message = "expected the fault " + expected + ", but there was none"
	case s.Fault.Kind == e.Fault && inPhase:
		s.Status, s.Hint = report.Pass, ""
		s.Message = "faulted as expected: " + s.Message
	case s.Fault.Kind == e.Fault && e.Phase == "":
		s.Message = fmt.Sprintf("expected the fault %s in the call or launch, but it came in %s: %s", expected, s.Phase, s.Message)
	default:
		s.Message = fmt.Sprintf("expected the fault %s, but got %q in %s: %s", expected, s.Fault.Kind, s.Phase, s.Message)
	}
}
