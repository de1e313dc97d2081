package engine

import (
	"cmp"
	"context"
	"time"

	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/engine/function"
	"github.com/hiploader/hiploader/internal/engine/launch"
	"github.com/hiploader/hiploader/internal/engine/timing"
)

// timed returns a check's step with its times, if it passed its first run and is to be timed. measure makes
// the timed runs, alone on the device and without checked mode, and gives their verdict to a step of its own.
func (t *task) timed(first report.Step, measure func() report.Step) report.Step {
	if first.Status != report.Pass || t.Timing.Repeat == 0 {
		return first
	}
	t.device.timing.Lock()
	defer t.device.timing.Unlock()
	step := measure()
	if step.Status != report.Pass {
		step.Seconds += first.Seconds
		step.Code, step.Compared, step.Tolerances, step.Saved, step.Resources = first.Code, first.Compared, first.Tolerances, first.Saved, first.Resources
		step.Notes = first.Notes
		return step
	}
	first.Seconds, first.Output, first.KernelSeconds = first.Seconds+step.Seconds, first.Output+step.Output, step.KernelSeconds
	return first
}

func (t *task) timeLaunch(code *launch.Compiled, first *report.Step) report.Step {
	began, spec := time.Now(), t.spec(t.device)
	spec.Checked = false
	p, err := t.device.pool.take(t.ctx, spec, !sharesProcesses(t.config.Backend))
	if err != nil {
		return failedStep(report.Start, err, began)
	}
	limit := func(ctx context.Context, work func(context.Context) error) error {
		return p.Limit(ctx, t.config.limits(), work)
	}
	step := report.Step{Device: first.Device, Tolerances: first.Tolerances}
	t.use(&step, true, func() { step.SetError(report.Launch, code.Time(t.ctx, p.Device, &t.Args, limit, t.Timing, &step)) })
	p.Annotate(&step)
	t.release(p, step.Status == report.Pass && !code.UsesHeap())
	return step
}

// libraryToTime returns the library without the checks that l's kernels may have.
func (c Call) libraryToTime(t *task, l *library) (*library, error) {
	if t.Timing.Repeat == 0 || len(t.Args.Args) == 0 || !t.config.checksKernels() {
		return l, nil
	}
	t.config.Checked = false
	defer func() { t.config.Checked = true }()
	return c.library(t)
}

// timeFunction keeps the library loaded between the calls, so that what it sets up on first use is not timed.
func (t *task) timeFunction(l *library, first *report.Step) report.Step {
	return t.withFunction(l, false, true, func(f *function.Loaded, step *report.Step) (err error) {
		args := t.Args.On(f.Device, f.Limit)
		defer func() { err = cmp.Or(err, args.Close()) }()
		args.Allocate, step.Phase, step.Tolerances = f.Allocate, report.Load, first.Tolerances
		if err := args.BindParams(f.Params()); err != nil {
			return err
		}
		if err := args.Upload(t.ctx, true); err != nil {
			return err
		}
		step.Phase = report.Call
		return timing.Measure(t.ctx, timing.Subject{Device: f.Device, Args: args, Limit: f.Limit, Time: f.Time}, t.Timing, step)
	})
}
