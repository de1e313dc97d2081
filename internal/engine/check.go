// Package engine runs checks in parallel, on every core and every GPU, and
// gathers their steps into one report.
package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/host/report"
)

// Check is one unit of a run: it is filtered, sharded and scheduled as a whole.
type Check struct {
	Plugin, Name string
	Work         Work

	// These replace the run's settings, unless they are zero.
	Timeout, CompileTimeout time.Duration
	MemoryLimit             int64
	Backend                 driver.Backend
	WarpSize                int
	// Env is added to the run's.
	Env []string

	// Fault, if set, is the only way to pass. It must happen in Phase, which by
	// default is the call or the launch itself.
	Fault driver.FaultKind
	Phase report.Phase

	// Definition tells this check from another of the same name. It must be the
	// same on every machine, so it holds no absolute path.
	Definition string
	// Command is shown to repeat the check if it does not pass.
	Command string
}

// Work is what a check does: a [Launch], a [Call], a [Provider] or [Broken].
type Work interface {
	// Paths lists the files that the work reads and writes, as far as they are known ahead.
	Paths() (inputs, outputs []string)
	// prepare does all that needs no device.
	prepare(ctx context.Context, b *builder) (task, error)
}

// task is prepared work.
type task struct {
	run     func(ctx context.Context, on *station, emit func(report.Step))
	cleanup func() error // may be nil
}

// Broken stands for checks that could not be read. It gives one step with that
// error, whatever the filter, so that the others still run and the run still fails.
type Broken struct{ Err error }

// Paths implements Work.
func (Broken) Paths() (inputs, outputs []string) { return nil, nil }

func (w Broken) prepare(context.Context, *builder) (task, error) {
	return task{}, w.Err
}

func failedStep(phase report.Phase, err error, began time.Time) report.Step {
	s := report.Step{Seconds: time.Since(began).Seconds()}
	s.SetError(phase, err)
	return s
}

// configure returns config with the check's own settings.
func (c *Check) configure(config host.Config) host.Config {
	config.Timeout = cmp.Or(c.Timeout, config.Timeout, host.DefaultTimeout)
	config.CompileTimeout = cmp.Or(c.CompileTimeout, config.CompileTimeout, host.DefaultCompileTimeout)
	config.MemoryLimit = cmp.Or(c.MemoryLimit, config.MemoryLimit)
	config.Env = slices.Concat(config.Env, c.Env)
	return config
}

// judge turns a step's verdict into that of a check which expects a fault.
func (c *Check) judge(s *report.Step) {
	if c.Fault == "" || s.Status == report.Error || s.Status == report.Unavailable {
		return
	}
	expected := fmt.Sprintf("%q", c.Fault)
	inPhase := s.Phase == report.Call || s.Phase == report.Launch
	if c.Phase != "" {
		expected += " in " + string(c.Phase)
		inPhase = s.Phase == c.Phase
	}
	switch {
	case s.Fault == nil:
		s.Status, s.Rule = report.Fail, ""
		s.Message = "expected the fault " + expected + ", but there was none"
	case s.Fault.Kind == c.Fault && inPhase:
		s.Status, s.Hint = report.Pass, ""
		s.Message = "faulted as expected: " + s.Message
	case s.Fault.Kind == c.Fault && c.Phase == "":
		s.Message = fmt.Sprintf("expected the fault %s in the call or launch, but it came in %s: %s", expected, s.Phase, s.Message)
	default:
		s.Message = fmt.Sprintf("expected the fault %s, but got %q in %s: %s", expected, s.Fault.Kind, s.Phase, s.Message)
	}
}
