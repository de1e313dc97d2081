package engine

import (
	"context"
	"errors"
	"time"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/engine/launch"
)

// Launch runs one kernel and compares its results.
type Launch struct{ *launch.Check }

// Paths implements Work.
func (w Launch) Paths() (inputs, outputs []string) { return w.Inputs(), w.Outputs() }

// shared reports whether kernel checks may follow one another in a process. On
// the CPU device a kernel is native code in the process's own memory: it could
// make a later check pass wrongly, which no second run would find.
var shared = func(b driver.Backend) bool { return b != driver.CPU }

func (w Launch) prepare(ctx context.Context, b *builder) (task, error) {
	check := *w.Check
	check.Options = b.withOptions(check.Options)
	k := &kernel{timed: check.Repeat > 0, meantToFault: b.check.Fault != "", timeout: b.check.configure(b.on.config).Timeout}
	err := b.compile(ctx, func(ctx context.Context, tools compile.Toolchain, target driver.Target) (err error) {
		k.shared = shared(target.Backend)
		k.code, err = check.Compile(ctx, tools, target)
		return err
	})
	return task{run: k.run}, err
}

// kernel is a compiled launch.
type kernel struct {
	code                        *launch.Compiled
	timeout                     time.Duration
	shared, timed, meantToFault bool
}

// run blames the kernel only for what it did in a fresh process, with the time and memory that it needs.
func (k *kernel) run(ctx context.Context, on *station, emit func(report.Step)) {
	// An expected fault counts only in a fresh process, so trying a used one would waste it.
	fresh, alone := !k.shared || k.meantToFault, k.timed
	for {
		began := time.Now()
		process, used, err := on.pool.take(fresh)
		if err != nil {
			emit(failedStep(report.Start, err, began))
			return
		}
		var step report.Step
		crowded := on.occupy(alone, func() { step = k.runIn(ctx, process) })
		healthy := process.Device.Fault() == nil
		starved := crowded && ranShort(&step) && !k.meantToFault
		settled := step.Status == report.Pass || healthy && wasRefused(&step)
		suspect := used && !settled

		if k.shared && healthy && !starved && !suspect {
			on.pool.give(process)
		} else {
			on.pool.discard(process)
		}
		if !starved && !suspect || ctx.Err() != nil {
			emit(step)
			return
		}
		fresh, alone = true, alone || starved
		on.config.Logger.Info("running a kernel again in a fresh process", "alone", alone, "pid", step.PID, "seconds", step.Seconds, "after", step.Message)
	}
}

func (k *kernel) runIn(ctx context.Context, process *host.Process) report.Step {
	step := k.code.Run(ctx, process.Device, k.timeout)
	info := process.Device.Info()
	step.PID, step.Device, step.Protections = process.Pid(), &info, process.Protections()
	if printed := process.TakeOutput(); step.Fault == nil || step.Output == "" {
		step.Output += printed
	}
	return step
}

// ranShort reports whether a step lacked time or memory, which others on the device may have taken.
func ranShort(s *report.Step) bool {
	return errors.Is(s.Err, driver.OutOfMemory) || s.Fault != nil && s.Fault.Kind == driver.Timeout
}

// wasRefused reports whether a step's input was bad, as it would be in any process.
func wasRefused(s *report.Step) bool { return s.Status == report.Error && !ranShort(s) }
