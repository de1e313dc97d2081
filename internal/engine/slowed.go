package engine

import (
	"fmt"
	"slices"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/guest/progress"
)

// Checks slow a kernel down, and must never turn a pass into a timeout. So code that
// runs out of time with them is run again without them, and that run is the verdict.

// slowedByChecks reports whether s, the latest step, ran out of time in a process whose kernels checked themselves.
func (t *task) slowedByChecks(s *report.Step) bool {
	return t.ranChecks && t.ctx.Err() == nil && s.Fault != nil && s.Fault.Kind == driver.Timeout
}

// unchanged returns the step that run makes with checks off.
func (t *task) unchanged(run func() report.Step) report.Step {
	defer func(level driver.Sanitize) { t.config.Sanitize = level }(t.config.Sanitize)
	t.config.Sanitize, t.ranChecks = driver.SanitizeOff, false
	return run()
}

// withoutChecks is unchanged for code that the checks have slowed, and says so.
func (t *task) withoutChecks(run func() report.Step) report.Step {
	step := t.unchanged(run)
	if step.Fault == nil || step.Fault.Kind != driver.Timeout {
		message := fmt.Sprintf("with checks in its kernels it was still running after %v, so it was run without them; a longer --timeout lets them finish", t.config.limits().Run)
		step.Notes = append(step.Notes, driver.Note{Kind: driver.NotChecked, Message: message})
	}
	return step
}

// rerunIfSlowed returns the step that run makes, with checks if there is time for them.
func (t *task) rerunIfSlowed(run func() report.Step) report.Step {
	first := run()
	if t.slowedByChecks(&first) {
		return t.withoutChecks(run)
	}
	if !t.inDoubt(&first) {
		return first
	}
	second := t.unchanged(run)
	second.Notes = slices.Concat(first.Notes, slices.DeleteFunc(second.Notes, func(n driver.Note) bool {
		return slices.ContainsFunc(first.Notes, func(earlier driver.Note) bool { return earlier.Message == n.Message })
	}))
	if first.Status != report.Pass && first.Status != report.Error && second.Status == report.Pass {
		second.Notes = append(second.Notes, driver.Note{Kind: driver.NotChecked, Message: "it passes only without checks; with them: " + first.Message})
	}
	return second
}

// inDoubt reports whether the checks on a library's own use of a GPU may have caused the verdict of s, the latest step.
func (t *task) inDoubt(s *report.Step) bool {
	switch {
	case t.ctx.Err() != nil, s.Fault != nil && s.Fault.Kind == driver.OutOfBounds:
		return false
	case s.Status == report.Pass:
		return t.doubt&progress.DoubtPass != 0
	}
	// Unchanged code would read whatever was there, and might pass by luck.
	readPoison := slices.ContainsFunc(s.Notes, func(n driver.Note) bool { return n.Kind == driver.UninitializedRead })
	return t.doubt&progress.DoubtFailure != 0 && (!readPoison || s.Status == report.Error)
}
