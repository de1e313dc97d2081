package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hiploader/hiploader/bench/internal/timing"
	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host"
)

// Ticks of the device's clock, which runs at 1 to 3 GHz.
const (
	aboutAMillisecond = 2_000_000
	manySeconds       = 20_000_000_000
)

// spareStartUp is ample time for a spare to become warm.
const spareStartUp = 1500 * time.Millisecond

func isolatedRig(ctx context.Context, config host.Config) (*rig, error) {
	return openRig(ctx, func() (*hip.Device, error) { return host.Open(ctx, config) })
}

// dawdler gives a function that runs one slow kernel on three buffers, and waits.
func (r *rig) dawdler(ctx context.Context) (func(ctx context.Context, ticks int64) error, error) {
	var buffers [3]*hip.Buffer[float32]
	for i := range buffers {
		var err error
		if buffers[i], err = hip.Upload(ctx, r.dev, make([]float32, 1000)); err != nil {
			return nil, err
		}
	}
	return func(ctx context.Context, ticks int64) error {
		return errors.Join(r.dawdle.Launch(hip.Over(1, 1), buffers[0], buffers[1], buffers[2], ticks), r.dev.Wait(ctx))
	}, nil
}

// oneResult allocates, uploads, launches, downloads and verifies.
func (r *rig) oneResult(ctx context.Context) error {
	f, err := r.newFolder(ctx, r.dev.DefaultStream())
	if err != nil {
		return err
	}
	return errors.Join(f.burst(ctx, 1, false), f.finish(ctx))
}

// recovery times a write through a null pointer until it is reported, and then the next result. It pauses before each.
func recovery(checked bool, pause time.Duration) func(context.Context, *rig) (string, error) {
	return func(ctx context.Context, _ *rig) (string, error) {
		r, err := isolatedRig(ctx, host.Config{Checked: checked})
		if err != nil {
			return "", err
		}
		defer r.dev.Close()
		if err := r.oneResult(ctx); err != nil {
			return "", err
		}
		var noticing, resuming [3]float64
		for i := range noticing {
			time.Sleep(pause)
			start := time.Now()
			err := errors.Join(r.folds[0].Launch(hip.Over(1, 1), nil, uint32(0)), r.dev.Wait(ctx))
			if _, isFault := errors.AsType[*hip.Fault](err); !isFault {
				return "", errors.Join(errors.New("a null pointer gave no fault"), err)
			}
			noticed := time.Now()
			if err := r.oneResult(ctx); err != nil {
				return "", err
			}
			noticing[i], resuming[i] = microseconds(noticed.Sub(start)), microseconds(time.Since(noticed))
		}
		return fmt.Sprintf("%s to report it, then %s to the next right result", spell(timing.Median(noticing[:])), spell(timing.Median(resuming[:]))), nil
	}
}

func lateness(ctx context.Context, _ *rig) (string, error) {
	r, err := isolatedRig(ctx, host.Config{NoSpare: true})
	if err != nil {
		return "", err
	}
	defer r.dev.Close()
	dawdle, err := r.dawdler(ctx)
	if err != nil {
		return "", err
	}
	deadline := time.Now().Add(200 * time.Millisecond)
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	if err := dawdle(ctx, manySeconds); !errors.Is(err, context.DeadlineExceeded) {
		return "", errors.Join(errors.New("the kernel was not stopped"), err)
	}
	return spell(microseconds(time.Since(deadline))), nil
}
