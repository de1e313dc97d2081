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
		defer (*event).Close()
	}
	var seconds []float64
	timeOne := func(ctx context.Context) error {
		if err := r.args.Restore(); err != nil {
			return err
		}
		if err := start.Record(nil); err != nil {
			return err
		}
		if err := r.kernel.Launch(r.Shape, r.args.Values...); err != nil {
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
	for range r.Repeat {
		if err := r.limit(ctx, timeOne); err != nil {
			return err
		}
	}
	slices.Sort(seconds)
	n := len(seconds)
	r.step.KernelSeconds = &report.Timing{Min: seconds[0], P10: seconds[n/10], P90: seconds[n-1-n/10], Median: (seconds[(n-1)/2] + seconds[n/2]) / 2, N: n}
	return nil
}
