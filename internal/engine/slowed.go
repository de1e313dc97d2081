package engine

import (
	"fmt"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host/report"
)

// Checks slow a kernel down, and must never turn a pass into a timeout. So code that
// runs out of time with them is run again without them, and that run is the verdict.

// slowedByChecks reports whether s, the latest step, ran out of time in a process whose kernels checked themselves.
func (t *task) slowedByChecks(s *report.Step) bool {
	return t.ranChecks && t.ctx.Err() == nil && s.Fault != nil && s.Fault.Kind == driver.Timeout
}

// withoutChecks returns the step that run makes with checks off.
func (t *task) withoutChecks(run func() report.Step) report.Step {
	defer func(level driver.Sanitize) { t.config.Sanitize = level }(t.config.Sanitize)
	t.config.Sanitize, t.ranChecks = driver.SanitizeOff, false
	step := run()
	if step.Fault == nil || step.Fault.Kind != driver.Timeout {
		message := fmt.Sprintf("with checks in its kernels it was still running after %v, so it was run without them; a longer --timeout lets them finish", t.config.limits().Run)
		step.Notes = append(step.Notes, driver.Note{Kind: driver.NotChecked, Message: message})
	}
	return step
}

// rerunIfSlowed returns the step that run makes, with checks if there is time for them.
func (t *task) rerunIfSlowed(run func() report.Step) report.Step {
	if step := run(); !t.slowedByChecks(&step) {
		return step
	}
	return t.withoutChecks(run)
}
