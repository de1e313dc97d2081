package engine

import (
	"errors"
	"time"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/engine/launch"
)

// Kernels share a device, and on a GPU a process, so one can make another fail. But a
// kernel that passes when it is run again may just be wrong some of the time. So a
// failure stands unless this file shows that another check caused it.
const (
	// trials is how often a kernel must give the same result to be believed.
	trials = 20
	// replays is how many processes must show a failure, if each ends with it.
	replays = 3
	// trialTime cuts the trials of a slow kernel short.
	trialTime = 5 * time.Second

	// Concurrent checks can slow a kernel down by this factor at most, and stall a GPU for this long.
	worstSlowdown = 64
	worstStall    = 5 * time.Second
)

// launchWithRetries returns the step of a launch check.
func (t *task) launchWithRetries(code *launch.Compiled) report.Step {
	// An expected fault counts only in a fresh process, so trying a used one would waste it, unless the kernel's checks may catch it.
	meantToFault := t.Expect.Fault != ""
	catchable := t.config.Backend == driver.NVIDIA && t.config.checksKernels() && (t.Expect.Fault == driver.OutOfBounds || t.Expect.Fault == driver.Race)
	first := t.launch(code, meantToFault && !catchable || !sharesProcesses(t.config.Backend), false)
	if catchable && first.earlier != nil {
		first = t.launch(code, true, false)
	}
	if t.slowedByChecks(&first.Step) {
		return t.withoutChecks(func() report.Step {
			second := t.launch(code, true, first.crowded)
			if second.Status == report.Pass && !t.alwaysPasses(code, first.crowded) { // it hangs only some of the time
				return first.Step
			}
			return second.Step
		})
	}
	starved := first.crowded && lackedTimeOrMemory(&first.Step) && !meantToFault
	if t.ctx.Err() != nil || !starved && first.earlier == nil {
		return first.Step
	}
	t.config.Logger.Info("running a kernel again in a fresh process", "alone", starved, "pid", first.PID, "seconds", first.Seconds, "after", first.Message)
	if starved {
		second := t.launch(code, true, true)
		if second.Status != report.Pass || first.Fault == nil || t.wasOnlySlow(code, second.Seconds) {
			return second.Step
		}
	}
	if first.earlier == nil || !t.alwaysPasses(code, false) || !t.alwaysFailsAfter(first.earlier, code) {
		return first.Step
	}
	step := t.launch(code, true, false).Step
	if step.Status == report.Pass {
		step.Message += " (in a new process: it fails after the checks that shared its first one)"
	}
	return step
}

// lackedTimeOrMemory reports whether a step lacked time or memory, which others on the device may have taken.
func lackedTimeOrMemory(s *report.Step) bool {
	return errors.Is(s.Err, driver.OutOfMemory) || s.Fault != nil && s.Fault.Kind == driver.Timeout
}

// wasOnlySlow reports whether concurrent checks explain the timeout of a kernel that takes this long alone.
func (t *task) wasOnlySlow(code *launch.Compiled, seconds float64) bool {
	return t.config.limits().Run.Seconds() <= seconds*worstSlowdown+worstStall.Seconds() && t.alwaysPasses(code, true)
}

func (t *task) alwaysPasses(code *launch.Compiled, alone bool) bool {
	p, err := t.device.pool.take(t.ctx, t.spec(t.device), true)
	if err != nil {
		return false
	}
	defer t.release(p, true)
	return t.alwaysGives(true, p, code, alone)
}

// alwaysFailsAfter runs the earlier checks again in a fresh process, and then the kernel.
func (t *task) alwaysFailsAfter(earlier []*Check, code *launch.Compiled) bool {
	for range replays {
		p, err := t.device.pool.take(t.ctx, t.spec(t.device), true)
		if err != nil {
			return false
		}
		for _, check := range earlier {
			replay := &task{Check: check, ctx: t.ctx, engine: t.engine, config: check.configure(t.engine.options.Config), device: t.device}
			if code, err := check.Code.(Launch).compile(replay); err == nil && p.Healthy() {
				replay.trial(p, code, false)
			}
		}
		fails := p.Healthy() && t.alwaysGives(false, p, code, false)
		survived := p.Healthy()
		if t.release(p, false); !fails || survived {
			return fails
		}
	}
	return true
}

// alwaysGives reports whether every trial in p passes, or whether every one does not.
func (t *task) alwaysGives(pass bool, p *pooled, code *launch.Compiled, alone bool) bool {
	began := time.Now()
	for i := 0; i < trials && p.Healthy() && (i < replays || time.Since(began) < trialTime); i++ {
		if t.trial(p, code, alone) != pass {
			return false
		}
	}
	return true
}

// trial reports whether the kernel passes once more. It saves nothing.
func (t *task) trial(p *pooled, code *launch.Compiled, alone bool) bool {
	step, _ := t.launchIn(p, code, t.Args.WithoutSaving(), alone)
	return step.Status == report.Pass
}
