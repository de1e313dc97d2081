package launch

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host/report"
)

// run is one run of a check.
type run struct {
	*Compiled
	dev     *hip.Device
	timeout time.Duration

	module  *hip.Module
	kernel  *hip.Kernel
	args    []any
	buffers []*buffer // of arguments, and then of globals
	undo    []func() error

	phase report.Phase
	step  report.Step
}

// Run loads the code afresh, so that no global keeps an earlier run's value,
// launches it, judges the result and releases all that it took.
//
// The timeout bounds each thing that the device is asked to do. Reading files
// and comparing do not count against it. Zero means no limit.
func (c *Compiled) Run(ctx context.Context, dev *hip.Device, timeout time.Duration) report.Step {
	r := &run{Compiled: c, dev: dev, timeout: timeout, step: report.Step{Code: c.origin}}
	start := time.Now()
	err := r.execute(ctx)
	for _, undo := range slices.Backward(r.undo) {
		if undoErr := undo(); err == nil {
			err = undoErr
		}
	}
	r.step.SetError(r.phase, err)
	r.step.Seconds = time.Since(start).Seconds()
	return r.step
}

func (r *run) execute(ctx context.Context) error {
	r.phase = report.Load
	if err := r.bounded(ctx, r.load); err != nil {
		return err
	}
	r.undo = append(r.undo, func() error { return r.bounded(context.WithoutCancel(ctx), r.module.Unload) })
	var err error
	if r.kernel, err = r.module.Kernel(r.check.Kernel); err != nil {
		return err
	}

	r.phase = report.Launch
	if err := r.describeArguments(); err != nil {
		return err
	}
	// A fault here is not the kernel's, and must not pass for one that is expected.
	r.phase = report.Load
	if err := r.fillBuffers(ctx); err != nil {
		return err
	}

	r.phase = report.Launch
	if err := r.bounded(ctx, r.launch); err != nil {
		return err
	}
	verdict := r.judge(ctx)
	if _, wrong := errors.AsType[wrongResult](verdict); r.check.Repeat > 0 && (verdict == nil || wrong) {
		if err := r.repeat(ctx); err != nil {
			return err
		}
	}
	return verdict
}

func (r *run) bounded(ctx context.Context, work func(context.Context) error) error {
	if r.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, r.timeout)
		defer cancel()
	}
	return work(ctx)
}

func (r *run) load(ctx context.Context) (err error) {
	r.module, err = r.dev.LoadBytes(ctx, r.image)
	return err
}

func (r *run) launch(ctx context.Context) error {
	if err := r.kernel.Launch(r.check.Shape, r.args...); err != nil {
		return err
	}
	return r.dev.Wait(ctx)
}
