package engine

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/engine/function"
	"github.com/hiploader/hiploader/internal/engine/launch"
	"github.com/hiploader/hiploader/internal/engine/plugin"
	"github.com/hiploader/hiploader/internal/engine/timing"
)

// timed returns a check's step with its times, if it passed its first run and is to be timed. measure makes
// the timed runs, alone on the device and without checked mode, and gives their verdict to a step of its own.
func (t *task) timed(first report.Step, measure func() report.Step) report.Step {
	if first.Status != report.Pass || t.Timing.Repeat == 0 {
		return first
	}
	step := measure()
	if step.Status != report.Pass {
		step.Seconds += first.Seconds
		step.Code, step.Compared, step.Tolerances, step.Saved, step.Resources = first.Code, first.Compared, first.Tolerances, first.Saved, first.Resources
		if step.Notes = first.Notes; step.Fault != nil {
			step.Hint = cmp.Or(step.Hint, "the first run passed: this happened in one of those that --repeat adds")
		}
		return step
	}
	first.Seconds, first.Output, first.KernelSeconds = first.Seconds+step.Seconds, first.Output+step.Output, step.KernelSeconds
	first.Inputs = t.Args.Size()
	return first
}

func (t *task) timeLaunch(code *launch.Compiled, first *report.Step) report.Step {
	began, spec := time.Now(), t.spec(t.device)
	spec.Checked = false
	step := report.Step{Device: first.Device, Tolerances: first.Tolerances}
	err := t.device.takeTurn(t.ctx, spec, func(p *pooled, busy bool) (reusable bool) {
		limit := func(ctx context.Context, work func(context.Context) error) error {
			return p.Limit(ctx, t.config.limits(), work)
		}
		began = time.Now()
		step.SetError(report.Launch, code.Time(t.ctx, p.Device, busy, &t.Args, limit, t.Timing, &step))
		step.Seconds = time.Since(began).Seconds()
		p.Annotate(&step)
		return t.leave(p) && step.Status == report.Pass && !code.UsesHeap()
	})
	if err != nil {
		return failedStep(report.Start, err, began)
	}
	return step
}

// staysBusy is how long a GPU is taken to keep up its clocks after it has timed a kernel.
const staysBusy = time.Second

// timingQueue passes a device from one kernel that is to be timed to the next. If other
// checks came between them, each would have to wait anew for those to end.
type timingQueue struct {
	waiting atomic.Int64
	mu      sync.Mutex
	held    *pooled // if set, the last kernel has left this process, and the device's access, to the next
	last    time.Time
}

// takeTurn does work alone on the device, in a process of that Spec. A GPU times by its own clock, so compilers go on meanwhile.
func (d *device) takeTurn(ctx context.Context, spec plugin.Spec, work func(p *pooled, busy bool) (reusable bool)) (err error) {
	q, onCPU := &d.timing, !sharesProcesses(spec.Backend)
	q.waiting.Add(1)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting.Add(-1)
	p := q.held
	if q.held = nil; p != nil && p.key != keyOf(spec) {
		d.access.Unlock()
		d.pool.keep(p)
		p = nil
	}
	if p == nil {
		if p, err = d.pool.take(ctx, spec, onCPU); err != nil {
			return err
		}
		if onCPU {
			d.cores.Lock()
			defer d.cores.Unlock()
		}
		d.access.Lock()
	}
	reusable := work(p, !onCPU && time.Since(q.last) < staysBusy)
	if q.last = time.Now(); reusable && q.waiting.Load() > 0 {
		q.held = p
		return nil
	}
	d.access.Unlock()
	d.pool.giveBack(p, reusable)
	return nil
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
		call := func(ctx context.Context, values []any) (elapsed time.Duration, late bool, err error) {
			elapsed, err = f.Time(ctx, values)
			return elapsed, false, err
		}
		return timing.Measure(t.ctx, timing.Subject{Device: f.Device, Args: args, Limit: f.Limit, Time: call}, t.Timing, step)
	})
}
