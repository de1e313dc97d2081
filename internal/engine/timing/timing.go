// Package timing times a kernel or a function so that the figure can be trusted. Every
// run starts from the same state and a cold cache, and its output is judged like the first.
package timing

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/engine/argument"
)

// MaxRepeat bounds [Options.Repeat].
const MaxRepeat = 10_000_000

// warmUp is how long the code runs untimed, so that clocks rise and lazy set-up is done.
const warmUp = 25 * time.Millisecond

// longestLeadIn bounds how many times over the lead-in is queued, for a host that is slow to queue a run.
const longestLeadIn = 64

// Options say how a check is timed.
type Options struct {
	// Repeat is the number of timed runs, which follow the first, checked one.
	Repeat int
	// WarmCache leaves the device's cache as it is between them.
	WarmCache bool
}

// Validate reports a number of runs that is out of range.
func (o Options) Validate() error {
	if o.Repeat < 0 || o.Repeat > MaxRepeat {
		return fmt.Errorf("repeat is %d, but must be from 0 to %d", o.Repeat, MaxRepeat)
	}
	return nil
}

// Subject is code that is loaded on a device, with its arguments bound and uploaded with a copy.
type Subject struct {
	Device *hip.Device
	Args   *argument.Binding
	Limit  argument.Limiter
	// Reset, if set, undoes what a run has done to the code's own variables.
	Reset func(context.Context) error
	// Time runs the code once, after the work that is queued on Device, and returns how long that took.
	// late says that the device may have had to wait for the host meanwhile.
	Time func(ctx context.Context, values []any) (elapsed time.Duration, late bool, err error)
	// Busy says that the device has just timed other code, so that one run is enough to warm up.
	Busy bool
}

// Measure makes the timed runs. step holds the verdict of the first run, and gets the times.
func Measure(ctx context.Context, s Subject, options Options, step *report.Step) (err error) {
	var lead *leadIn
	if err := s.Limit(ctx, func(ctx context.Context) (err error) {
		lead, err = newLeadIn(ctx, s.Device, options.WarmCache)
		return err
	}); err != nil {
		return fmt.Errorf("preparing to time: %w", err)
	}
	defer func() { err = cmp.Or(err, s.Limit(ctx, lead.free)) }()

	for began := time.Now(); ; {
		if _, err := s.once(ctx, 0, lead); err != nil {
			return fmt.Errorf("warming up: %w", err)
		}
		if s.Busy || time.Since(began) >= warmUp {
			break
		}
	}
	var seconds []float64
	for run := 1; run <= options.Repeat; run++ {
		elapsed, err := s.once(ctx, run, lead)
		if err == nil {
			err = s.Args.JudgeAgain(ctx, step)
		}
		if inputs := s.Args.Inputs(); err != nil && inputs != "" {
			return fmt.Errorf("timed run %d (%s): %w", run, inputs, err)
		} else if err != nil {
			return fmt.Errorf("timed run %d: %w", run, err)
		}
		seconds = append(seconds, elapsed.Seconds())
	}
	slices.Sort(seconds)
	step.KernelSeconds = &report.Timing{Min: seconds[0], P10: quantile(seconds, 0.1), Median: quantile(seconds, 0.5), P90: quantile(seconds, 0.9), N: len(seconds)}
	return nil
}

// once makes a run. If the host was late, it makes it again behind a longer lead-in. Run 0 has the inputs of the first, checked one.
func (s *Subject) once(ctx context.Context, run int, lead *leadIn) (elapsed time.Duration, err error) {
	for length, late := 1, true; late && length <= longestLeadIn && err == nil; length *= 4 {
		if s.Reset != nil {
			if err := s.Limit(ctx, s.Reset); err != nil {
				return 0, err
			}
		}
		if err := s.Args.Restore(ctx, run); err != nil {
			return 0, err
		}
		err = s.Limit(ctx, func(ctx context.Context) (err error) {
			if err = lead.queue(length); err == nil {
				elapsed, late, err = s.Time(ctx, s.Args.Values)
			}
			return err
		})
	}
	return elapsed, err
}

// quantile interpolates between the two nearest of the sorted values.
func quantile(sorted []float64, share float64) float64 {
	position := share * float64(len(sorted)-1)
	below := int(position)
	return sorted[below] + (position-float64(below))*(sorted[min(below+1, len(sorted)-1)]-sorted[below])
}
