package engine

import (
	"context"
	"time"

	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/engine/launch"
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
