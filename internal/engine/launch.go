package engine

import (
	"context"
	"errors"
	"time"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/engine/launch"
)

// Launch runs one kernel. The host drives the device, and compares the results itself.
type Launch struct{ launch.Spec }

func (l Launch) inputs() []string { return []string{l.File} }

// sharesProcesses reports whether kernels may follow one another in a process. On
// the CPU device a kernel is native code in the process's own memory: it could
// make a later check pass wrongly, which no second run would find.
var sharesProcesses = func(b driver.Backend) bool { return b != driver.CPU }

func (l Launch) prepare(t *task) (func(), error) {
	l.Options = t.compilerOptions(l.Options)
	var code *launch.Compiled
	err := t.compile(func(tools compile.Toolchain, target driver.Target) (err error) {
		code, err = l.Compile(t.ctx, tools, target, t.Args.Globals())
		return err
	})
	return func() { t.emit(t.launch(code)) }, err
}

// launch blames the kernel only for what it did in a fresh process, with the time and memory that it needs.
func (t *task) launch(code *launch.Compiled) report.Step {
	pool, shared, meantToFault := t.device.pool, sharesProcesses(t.config.Backend), t.Expect.Fault != ""
	// An expected fault counts only in a fresh process, so trying a used one would waste it.
	fresh, alone := !shared || meantToFault, code.Repeat > 0
	for {
		began := time.Now()
		p, err := pool.take(t.ctx, t.spec(t.device), fresh)
		if err != nil {
			return failedStep(report.Start, err, began)
		}
		step := report.Step{Device: new(p.Device.Info())}
		limit := func(ctx context.Context, work func(context.Context) error) error {
			return p.Limit(ctx, t.config.limits(), work)
		}
		crowded := t.use(&step, alone, func() { code.Run(t.ctx, p.Device, &t.Args, limit, &step) })
		p.Annotate(&step)
		starved := crowded && ranShort(&step) && !meantToFault
		badInput := p.Healthy() && step.Status == report.Error && !ranShort(&step)
		again := starved || p.used && step.Status != report.Pass && !badInput
		if p.used = true; shared && p.Healthy() && !again && t.ctx.Err() == nil {
			pool.keep(p)
		} else {
			pool.discard(p)
		}
		if !again || t.ctx.Err() != nil {
			return step
		}
		fresh, alone = true, alone || starved
		t.config.Logger.Info("running a kernel again in a fresh process", "alone", alone, "pid", step.PID, "seconds", step.Seconds, "after", step.Message)
	}
}

// ranShort reports whether a step lacked time or memory, which others on the device may have taken.
func ranShort(s *report.Step) bool {
	return errors.Is(s.Err, driver.OutOfMemory) || s.Fault != nil && s.Fault.Kind == driver.Timeout
}
