package launch

import (
	"context"
	"slices"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host/report"
)

// repeat times further launches by the device's own clock.
func (r *run) repeat(ctx context.Context) error {
	var start, end *hip.Event
	for _, event := range []**hip.Event{&start, &end} {
		var err error
		if *event, err = r.dev.NewEvent(); err != nil {
			return err
		}
		r.undo = append(r.undo, (*event).Close)
	}
	var seconds []float64
	timeOne := func(ctx context.Context) error {
		for _, b := range r.buffers {
			if err := b.memory.CopyFrom(b.pristine); err != nil {
				return err
			}
		}
		if err := start.Record(nil); err != nil {
			return err
		}
		if err := r.kernel.Launch(r.check.Shape, r.args...); err != nil {
			return err
		}
		if err := end.Record(nil); err != nil {
			return err
		}
		if err := r.dev.Wait(ctx); err != nil {
			return err
		}
		elapsed, err := end.Since(ctx, start)
		seconds = append(seconds, elapsed.Seconds())
		return err
	}
	for range r.check.Repeat {
		if err := r.bounded(ctx, timeOne); err != nil {
			return err
		}
	}
	slices.Sort(seconds)
	n := len(seconds)
	r.step.KernelSeconds = &report.Timing{Min: seconds[0], Median: (seconds[(n-1)/2] + seconds[n/2]) / 2, N: n}
	return nil
}
