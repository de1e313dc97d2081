package checked

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/hiploader/hiploader/hip/driver"
)

// exclusiveTime is how long a launch has the device to itself. One that takes longer may be
// waiting for the host, which may be waiting for another stream.
const exclusiveTime = 250 * time.Millisecond

// streamed is checked mode for the CPU device in this process, where waiting costs little. Each stream has
// its own queue, and an operation ends only when its work is done and verified. So a wait covers its own
// stream or event, and nothing else.
type streamed struct {
	*device
	events sync.Map // the latest *recording of each driver.Event
}

type recording struct {
	reached chan struct{}
	time    time.Time
}

func (d *streamed) Launch(l *driver.Launch) error {
	launch := *l
	launch.Args = bytes.Clone(l.Args)
	return d.enqueue(l.Stream, func(ctx context.Context) error {
		if err := d.start(ctx, &launch); err != nil {
			return err
		}
		if err := d.awaitLaunch(ctx); err != nil {
			return err
		}
		return d.verifyPending(ctx)
	})
}

// awaitLaunch lets other streams go on if the pending launch takes long.
func (d *streamed) awaitLaunch(ctx context.Context) error {
	launch, named, inner := d.pending, d.pendingStream, d.stream
	yielded := make(chan struct{})
	timer := time.AfterFunc(exclusiveTime, func() {
		d.overlapping, d.pending = append(d.overlapping, launch), nil
		d.stream, _ = d.Device.NewStream() // fails only with the device
		close(yielded)
		d.turn.Unlock()
	})
	err := d.Device.Wait(ctx, inner)
	if timer.Stop() {
		return err
	}
	<-yielded
	d.turn.Lock()
	d.overlapping = slices.DeleteFunc(d.overlapping, func(l *driver.Launch) bool { return l == launch })
	d.pending, d.pendingStream = launch, named
	d.launches++ // it may have written to canaries that have been verified since it began
	if err = cmp.Or(err, d.err()); err == nil {
		err = d.report(ctx, inner)
	}
	return cmp.Or(err, d.Device.DestroyStream(inner))
}

func (d *streamed) Copy(s driver.Stream, dst, src driver.Ptr, bytes int) error {
	return d.enqueue(s, func(ctx context.Context) error {
		return cmp.Or(d.Device.Copy(d.stream, dst, src, bytes), d.Device.Wait(ctx, d.stream))
	})
}

func (d *streamed) Fill(s driver.Stream, dst driver.Ptr, value byte, bytes int) error {
	return d.enqueue(s, func(ctx context.Context) error {
		return cmp.Or(d.Device.Fill(d.stream, dst, value, bytes), d.Device.Wait(ctx, d.stream))
	})
}

func (d *streamed) Call(s driver.Stream, function func()) error {
	return d.push(s, step{outside: function})
}

// end returns a channel that is closed once the work now queued on s has been done.
func (d *streamed) end(s driver.Stream) <-chan struct{} {
	reached := make(chan struct{})
	if !d.busy(s) || d.Call(s, func() { close(reached) }) != nil {
		close(reached)
	}
	return reached
}

func (d *streamed) holdUntil(s driver.Stream, reached <-chan struct{}) error {
	return d.Call(s, func() { _ = d.await(context.Background(), reached) }) // fails only with the device
}

// Free comes after the work of every stream, any of which may use the buffer.
func (d *streamed) Free(ptr driver.Ptr) error {
	for _, s := range d.busyStreams() {
		if err := d.holdUntil(noStream, d.end(s)); err != nil {
			return err
		}
	}
	return d.device.Free(ptr)
}

// Wait also covers the verifying of freed buffers, once no other stream holds that up.
func (d *streamed) Wait(ctx context.Context, s driver.Stream) error {
	if err := d.await(ctx, d.end(s)); err != nil || len(d.busyStreams()) > 0 {
		return err
	}
	return d.await(ctx, d.end(noStream))
}

func (d *streamed) Done(_ context.Context, s driver.Stream) (bool, error) {
	done := !d.busy(s) && (!d.busy(noStream) || len(d.busyStreams()) > 0)
	err := d.err()
	return done && err == nil, err
}

func (d *streamed) Record(e driver.Event, s driver.Stream) error {
	r := &recording{reached: make(chan struct{})}
	d.events.Store(e, r)
	reach := func() {
		r.time = time.Now()
		close(r.reached)
	}
	if d.busy(s) {
		return d.Call(s, reach)
	}
	reach()
	return d.err()
}

// recorded takes an event that was never recorded to have been reached.
func (d *streamed) recorded(e driver.Event) *recording {
	if r, ok := d.events.Load(e); ok {
		return r.(*recording)
	}
	r := &recording{reached: make(chan struct{})}
	close(r.reached)
	return r
}

func (d *streamed) DestroyEvent(e driver.Event) error {
	d.events.Delete(e)
	return d.Device.DestroyEvent(e)
}

func (d *streamed) After(s driver.Stream, e driver.Event) error {
	return d.holdUntil(s, d.recorded(e).reached)
}

func (d *streamed) WaitEvent(ctx context.Context, e driver.Event) error {
	return d.await(ctx, d.recorded(e).reached)
}

func (d *streamed) EventDone(_ context.Context, e driver.Event) (bool, error) {
	select {
	case <-d.recorded(e).reached:
		err := d.err()
		return err == nil, err
	default:
		return false, d.err()
	}
}

func (d *streamed) Elapsed(ctx context.Context, start, end driver.Event) (time.Duration, error) {
	from, to := d.recorded(start), d.recorded(end)
	if err := cmp.Or(d.await(ctx, from.reached), d.await(ctx, to.reached)); err != nil {
		return 0, err
	}
	return to.time.Sub(from.time), nil
}
