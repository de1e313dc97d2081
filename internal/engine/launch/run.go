package launch

import (
	"cmp"
	"context"
	"fmt"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/engine/argument"
)

// Run launches the unchanged kernel, judges the result into step and releases all that it took.
// It loads the code afresh, so that no global keeps an earlier run's value.
func (c *Compiled) Run(ctx context.Context, dev *hip.Device, args *argument.List, limit argument.Limiter, step *report.Step) {
	(&run{Compiled: c, dev: dev, limit: limit, step: step}).run(ctx, args)
}

// run is one run of a loaded kernel.
type run struct {
	*Compiled
	dev     *hip.Device
	kernel  *hip.Kernel
	args    *argument.Binding
	limit   argument.Limiter
	step    *report.Step
	checked bool // whether the kernel checks its accesses
}

func (r *run) run(ctx context.Context, args *argument.List) {
	r.step.Code, r.step.Phase = r.origin, report.Load
	var module *hip.Module
	err := r.limit(ctx, func(ctx context.Context) (err error) {
		module, err = r.dev.Load(ctx, &hip.Code{Image: r.image, Unchecked: !r.checked, ReadSource: r.readSource})
		return err
	})
	if err == nil {
		r.args = args.On(r.dev, r.limit)
		err = cmp.Or(r.execute(ctx, module), r.args.Close(), r.limit(ctx, module.Unload))
	}
	r.step.SetError(r.step.Phase, err)
}

func (r *run) execute(ctx context.Context, module *hip.Module) (err error) {
	if r.kernel, err = module.Kernel(r.Kernel); err != nil {
		return err
	}
	r.step.Phase = report.Launch
	if err := r.args.BindParams(r.kernel.Params()); err != nil {
		return fmt.Errorf("%s: %w", r.kernel.Name(), err)
	}
	if err := r.args.BindGlobals(module, r.typeOfGlobal); err != nil {
		return err
	}
	// A fault here is not the kernel's, and must not pass for one that is expected.
	r.step.Phase = report.Load
	if err := r.args.Upload(ctx, false); err != nil {
		return err
	}
	r.step.Phase = report.Launch
	if err := r.limit(ctx, r.launchAndWait); err != nil {
		return err
	}
	if r.checked {
		return r.judgeChecked(ctx)
	}
	return r.args.Judge(ctx, r.step)
}

func (r *run) launchAndWait(ctx context.Context) error {
	if err := r.kernel.Launch(r.Shape, r.args.Values...); err != nil {
		return err
	}
	if err := r.dev.Wait(ctx); err != nil || r.checked {
		return err
	}
	return r.noteResources(ctx)
}
