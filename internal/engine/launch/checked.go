package launch

import (
	"context"
	"slices"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/engine/argument"
)

// RunChecked launches the kernel with checks in it. If that goes wrong, step has its verdict. Otherwise step
// gains only the notes, and RunChecked returns true: values are to come from [Compiled.Run], which runs the code unchanged.
func (c *Compiled) RunChecked(ctx context.Context, dev *hip.Device, args *argument.List, limit argument.Limiter, step *report.Step) (clean bool) {
	checked := *step
	(&run{Compiled: c, dev: dev, limit: limit, step: &checked, checked: true}).run(ctx, args)
	if checked.Status == report.Pass {
		step.Notes = checked.Notes
	} else {
		*step = checked
	}
	return checked.Status == report.Pass
}

// judgeChecked compares the results of a checked launch only if it has read poison. Unchanged code would
// have read whatever was there, and might pass by luck.
func (r *run) judgeChecked(ctx context.Context) error {
	r.step.Notes = append(r.step.Notes, r.dev.TakeNotes()...)
	if slices.ContainsFunc(r.step.Notes, func(n driver.Note) bool { return n.Kind == driver.UninitializedRead }) {
		return r.args.Judge(ctx, r.step)
	}
	return nil
}
