package launch

import (
	"bytes"
	"cmp"
	"context"
	"time"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/engine/argument"
	"github.com/hiploader/hiploader/internal/engine/timing"
)

// Time makes the timed launches of a kernel that has passed its first, and releases all that it took.
// dev should not be in checked mode, whose work would be timed too. busy is [timing.Subject.Busy].
func (c *Compiled) Time(ctx context.Context, dev *hip.Device, busy bool, list *argument.List, limit argument.Limiter, options timing.Options, step *report.Step) (err error) {
	t := &timer{Compiled: c, dev: dev, args: list.On(dev, limit)}
	defer func() { err = cmp.Or(err, t.args.Close(), limit(ctx, t.unload)) }()
	for _, event := range []**hip.Event{&t.start, &t.end} {
		if *event, err = dev.NewEvent(); err != nil {
			return err
		}
		defer (*event).Close()
	}
	if err := limit(ctx, t.reload); err != nil {
		return err
	}
	if err := cmp.Or(t.args.BindParams(t.kernel.Params()), t.args.BindGlobals(t.module, c.typeOfGlobal)); err != nil {
		return err
	}
	if err := t.args.Upload(ctx, true); err != nil {
		return err
	}
	subject := timing.Subject{Device: dev, Args: t.args, Limit: limit, Time: t.time, Busy: busy}
	if !c.object.Stateless {
		subject.Reset = t.reload
	}
	return timing.Measure(ctx, subject, options, step)
}

// UsesHeap reports whether the code may allocate from the device's heap, which outlasts its module.
func (c *Compiled) UsesHeap() bool { return bytes.Contains(c.image, []byte("malloc")) }

// timer launches a kernel between two events.
type timer struct {
	*Compiled
	dev        *hip.Device
	args       *argument.Binding
	module     *hip.Module
	kernel     *hip.Kernel
	start, end *hip.Event
}

// reload loads the code afresh. That resets all its variables, even those that the code object does not list.
func (t *timer) reload(ctx context.Context) (err error) {
	if err := t.unload(ctx); err != nil {
		return err
	}
	if t.module, err = t.dev.Load(ctx, &hip.Code{Image: t.object.Image, Unchecked: true}); err != nil {
		return err
	}
	if t.kernel, err = t.module.Kernel(t.Kernel); err != nil {
		return err
	}
	return t.args.MoveGlobals(t.module)
}

func (t *timer) unload(ctx context.Context) error {
	if t.module == nil {
		return nil
	}
	return t.module.Unload(ctx)
}

func (t *timer) time(ctx context.Context, values []any) (elapsed time.Duration, late bool, err error) {
	if err := cmp.Or(t.start.Record(nil), t.kernel.Launch(t.Shape, values...), t.end.Record(nil)); err != nil {
		return 0, false, err
	}
	// A GPU that has not reached the first event by now has all three queued. The CPU device runs them as it reads them.
	if t.dev.Info().Backend != hip.CPU {
		if late, err = t.start.Done(ctx); err != nil {
			return 0, false, err
		}
	}
	elapsed, err = t.end.Since(ctx, t.start)
	return elapsed, late, err
}
