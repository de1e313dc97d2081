package checked

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/hiploader/hiploader/hip/driver"
)

// reordered is checked mode for the CPU device in another process. Like [streamed], it has a lazy queue for each
// stream. But a wait costs more here, so operations only pass their work on, to the one inner stream.
type reordered struct{ *streamed }

func (d reordered) Launch(l *driver.Launch) error {
	launch := queuedLaunch{*l, d.issued.Add(1)}
	if launch.Args = bytes.Clone(l.Args); d.extend(launch) {
		return nil
	}
	launches := &[]queuedLaunch{launch}
	_, err := d.push(l.Stream, step{launches: launches, op: func(ctx context.Context) error { return d.launchInOrder(ctx, *launches) }})
	return err
}

func (d reordered) Copy(s driver.Stream, dst, src driver.Ptr, bytes int) error {
	return d.enqueue(s, func(context.Context) error { return d.Device.Copy(d.stream, dst, src, bytes) })
}

func (d reordered) Fill(s driver.Stream, dst driver.Ptr, value byte, bytes int) error {
	return d.enqueue(s, func(context.Context) error { return d.Device.Fill(d.stream, dst, value, bytes) })
}

func (d reordered) Wait(ctx context.Context, s driver.Stream) error {
	if err := d.call(ctx, s, d.finish); err != nil || !d.busy(noStream) || len(d.busyStreams()) > 0 {
		return err
	}
	return d.device.Wait(ctx, noStream)
}

func (d reordered) Done(ctx context.Context, s driver.Stream) (bool, error) {
	if done, err := d.streamed.Done(ctx, s); !done {
		return false, err
	}
	return d.passedOnDone(ctx)
}

// passedOnDone reports whether the inner stream's work is done and verified. It must not wait long for its turn,
// which another stream's operation may keep until a kernel has ended.
func (d reordered) passedOnDone(ctx context.Context) (bool, error) {
	const patience = 50 * time.Millisecond
	brief, cancel := context.WithCancel(ctx) // a deadline would stop the device
	defer cancel()
	defer time.AfterFunc(patience, cancel).Stop()
	d.demand(position{noStream, everything})
	done, err := d.device.Done(brief, noStream)
	if errors.Is(err, context.Canceled) && !errors.Is(ctx.Err(), context.Canceled) { // its deadline may have come just after
		return false, nil
	}
	return done, err
}

func (d reordered) Record(e driver.Event, s driver.Stream) error {
	if err := d.enqueue(s, func(context.Context) error { return d.Device.Record(e, d.stream) }); err != nil {
		return err
	}
	return d.streamed.Record(e, s)
}

func (d reordered) DestroyEvent(e driver.Event) error {
	s := d.recorded(e).stream
	d.events.Delete(e)
	return d.enqueue(s, func(context.Context) error { return d.Device.DestroyEvent(e) })
}

func (d reordered) WaitEvent(ctx context.Context, e driver.Event) error {
	if err := d.streamed.WaitEvent(ctx, e); err != nil {
		return err
	}
	return d.device.WaitEvent(ctx, e)
}

func (d reordered) EventDone(ctx context.Context, e driver.Event) (bool, error) {
	if done, err := d.streamed.EventDone(ctx, e); !done {
		return false, err
	}
	return d.passedOnDone(ctx)
}

func (d reordered) Elapsed(ctx context.Context, start, end driver.Event) (time.Duration, error) {
	if _, err := d.streamed.Elapsed(ctx, start, end); err != nil {
		return 0, err
	}
	return d.device.Elapsed(ctx, start, end)
}
