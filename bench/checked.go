package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host"
)

// besideChecked measures the unchecked device, and then a new one in checked mode.
func besideChecked[T any](ctx context.Context, fast *rig, measure func(*rig) (T, error)) (unchecked, checked T, err error) {
	slow, err := isolatedRig(ctx, host.Config{Checked: true, NoSpare: true})
	if err != nil {
		return unchecked, checked, err
	}
	defer slow.dev.Close()
	if unchecked, err = measure(fast); err == nil {
		checked, err = measure(slow)
	}
	return unchecked, checked, err
}

func spellOverhead(unchecked, checked float64) string {
	return fmt.Sprintf("%.3gx (%s, against %s)", checked/unchecked, spell(checked), spell(unchecked))
}

// checkedOverhead times a launch and its wait, with a kernel that runs for that many ticks.
func checkedOverhead(ticks int64, runs int) func(context.Context, *rig) (string, error) {
	return func(ctx context.Context, fast *rig) (string, error) {
		unchecked, checked, err := besideChecked(ctx, fast, func(r *rig) (float64, error) {
			dawdle, err := r.dawdler(ctx)
			if err != nil {
				return 0, err
			}
			return medianTime(runs, func() error { return dawdle(ctx, ticks) })
		})
		return spellOverhead(unchecked, checked), err
	}
}

// streamTimes are means for a launch. Checks thin out as their allowance is spent, so the early ones take longest.
type streamTimes struct{ all, early float64 }

// checkedStream times identical launches, in which each thread adds to one element.
func checkedStream(blocks, threads int) func(context.Context, *rig) (string, error) {
	return func(ctx context.Context, fast *rig) (string, error) {
		unchecked, checked, err := besideChecked(ctx, fast, func(r *rig) (streamTimes, error) { return r.stream(ctx, blocks*threads, threads) })
		return fmt.Sprintf("%s; at first %s", spellOverhead(unchecked.all, checked.all), spellOverhead(unchecked.early, checked.early)), err
	}
}

func (r *rig) stream(ctx context.Context, count, threads int) (times streamTimes, err error) {
	const burst, earlyBursts, bursts = 1000, 3, 60
	code, err := r.dev.Compile(ctx, hip.Program{Source: `__global__ void increment(unsigned* x) { x[blockIdx.x * blockDim.x + threadIdx.x]++; }`})
	if err != nil {
		return times, err
	}
	module, err := r.dev.Load(ctx, code)
	if err != nil {
		return times, err
	}
	defer func() { err = errors.Join(err, module.Unload(ctx)) }()
	increment, err := module.Kernel("increment")
	if err != nil {
		return times, err
	}
	x, err := hip.Upload(ctx, r.dev, make([]uint32, count))
	if err != nil {
		return times, err
	}
	defer x.Free()
	start := time.Now()
	for done := 1; done <= bursts; done++ {
		for i := 0; i < burst && err == nil; i++ {
			err = increment.Launch(hip.Over(count, threads), x)
		}
		if err := errors.Join(err, r.dev.Wait(ctx)); err != nil {
			return times, err
		}
		if times.all = microseconds(time.Since(start)) / float64(done*burst); done == earlyBursts {
			times.early = times.all
		}
	}
	got, err := x.Download(ctx)
	if err == nil && slices.ContainsFunc(got, func(n uint32) bool { return n != bursts*burst }) {
		err = errWrong
	}
	return times, err
}
