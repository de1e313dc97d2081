package engine

import (
	"context"
	"errors"
	"time"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/engine/argument"
	"github.com/hiploader/hiploader/internal/engine/launch"
	"github.com/hiploader/hiploader/internal/engine/sweep"
)

// Launch runs one kernel. The host drives the device, and compares the results itself.
type Launch struct{ launch.Spec }

func (l Launch) inputs() []string { return []string{l.File} }

// sharesProcesses reports whether kernels may follow one another in a process. On
// the CPU device a kernel is native code in the process's own memory: it could
// make a later check pass wrongly, which no second run would find.
var sharesProcesses = func(b driver.Backend) bool { return b != driver.CPU }

func (l Launch) prepare(t *task) (func(), error) {
	code, err := l.compile(t)
	return func() {
		first := t.launchWithRetries(code)
		t.emit(t.timed(first, func() report.Step { return t.timeLaunch(code, &first) }))
	}, err
}

func (l Launch) compile(t *task) (code *launch.Compiled, err error) {
	l.Options = t.compilerOptions(l.Options)
	err = t.compile(func(tools compile.Toolchain, target driver.Target) (err error) {
		if code, err = l.Compile(t.ctx, tools, target, t.Args.Globals()); err == nil {
			t.image, err = code.Image(), sweep.RefuseRedefined(t.Swept, code.Log)
		}
		return err
	})
	return code, err
}

// attempt is one run of a launch check, and the circumstances that could have spoilt it.
type attempt struct {
	report.Step
	crowded bool     // other checks used the device meanwhile
	earlier []*Check // those that its process had run, if they could be the cause of a failure
}

// launch runs the kernel in a process from the pool.
func (t *task) launch(code *launch.Compiled, fresh, alone bool) (a attempt) {
	began := time.Now()
	p, err := t.device.pool.take(t.ctx, t.spec(t.device), fresh)
	if err != nil {
		return attempt{Step: failedStep(report.Start, err, began)}
	}
	a.Step, a.crowded = t.launchIn(p, code, &t.Args, alone)
	badInput := p.Healthy() && a.Status == report.Error && !lackedTimeOrMemory(&a.Step)
	if a.Status != report.Pass && !badInput && !wasCaught(&a.Step) {
		a.earlier = p.history
	}
	t.release(p, a.earlier == nil && !lackedTimeOrMemory(&a.Step))
	return a
}

// wasCaught reports whether a kernel's own checks found the step's fault. No other check can have caused that, and it spoils no process.
func wasCaught(s *report.Step) bool {
	fault, ok := errors.AsType[*driver.Fault](s.Err)
	return ok && fault.Caught
}

func (t *task) launchIn(p *pooled, code *launch.Compiled, args *argument.List, alone bool) (step report.Step, crowded bool) {
	limit := func(ctx context.Context, work func(context.Context) error) error {
		return p.Limit(ctx, t.config.limits(), work)
	}
	step.Device = new(p.Device.Info())
	crowded = t.use(&step, alone, func() {
		if t.ranChecks = p.Device.Sanitize() != driver.SanitizeOff; t.ranChecks {
			if !code.RunChecked(t.ctx, p.Device, args, limit, &step) {
				return
			}
			t.ranChecks, _ = false, p.Output() // the kernel is about to print it again
		}
		code.Run(t.ctx, p.Device, args, limit, &step)
	})
	p.Annotate(&step)
	return step, crowded
}

// release gives back a process that the check has run in. Later checks get it only if it is reusable.
func (t *task) release(p *pooled, reusable bool) { t.device.pool.giveBack(p, t.leave(p) && reusable) }

// leave records that the check has run in p, and reports whether p could serve another.
func (t *task) leave(p *pooled) (reusable bool) {
	return p.remember(t.Check) && sharesProcesses(t.config.Backend) && p.Healthy() && t.ctx.Err() == nil
}
