package checked

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/hiploader/hiploader/hip/driver"
)

// streamed is checked mode for the CPU device in this process, where waiting costs little. Each stream has
// its own queue, and an operation ends only when its work is done and verified. So a wait covers its own
// stream or event, and nothing else.
type streamed struct {
	*device
	native driver.Native
	events sync.Map // the latest *recording of each driver.Event
	watchdog
	frees
}

// recording is a point in a stream.
type recording struct {
	position
	reached chan struct{}
	time    time.Time
}

func (d *streamed) Copy(s driver.Stream, dst, src driver.Ptr, bytes int) error {
	_, err := d.push(s, step{pointers: [2]driver.Ptr{dst, src}, op: func(ctx context.Context) error {
		return cmp.Or(d.Device.Copy(d.stream, dst, src, bytes), d.Device.Wait(ctx, d.stream))
	}})
	return err
}

func (d *streamed) Fill(s driver.Stream, dst driver.Ptr, value byte, bytes int) error {
	_, err := d.push(s, step{pointers: [2]driver.Ptr{dst}, op: func(ctx context.Context) error {
		return cmp.Or(d.Device.Fill(d.stream, dst, value, bytes), d.Device.Wait(ctx, d.stream))
	}})
	return err
}

func (d *streamed) Call(s driver.Stream, function func()) error {
	_, err := d.push(s, step{outside: function})
	return err
}

// end is reached once the work now queued on s has been done, or at once if the device has failed.
func (d *streamed) end(s driver.Stream) *recording {
	r := &recording{position: position{stream: s}, reached: make(chan struct{})}
	reach := func() {
		r.time = time.Now()
		close(r.reached)
	}
	if d.busy(s) {
		var err error
		if r.position, err = d.push(s, step{outside: reach}); err == nil {
			return r
		}
	}
	reach()
	return r
}

func (d *streamed) reach(ctx context.Context, r *recording) error {
	d.demand(r.position)
	return d.await(ctx, r.reached)
}

func (d *streamed) holdUntil(s driver.Stream, r *recording) error {
	return d.Call(s, func() { _ = d.reach(context.Background(), r) }) // fails only with the device
}

// Wait also covers the verifying of freed buffers, once no other stream holds that up.
func (d *streamed) Wait(ctx context.Context, s driver.Stream) error {
	d.overtake(ctx, position{s, everything})
	if err := d.reach(ctx, d.end(s)); err != nil || !d.busy(noStream) || len(d.busyStreams()) > 0 {
		return err
	}
	return d.reach(ctx, d.end(noStream))
}

func (d *streamed) Done(_ context.Context, s driver.Stream) (bool, error) {
	if !d.busy(s) && len(d.busyStreams()) == 0 {
		s = noStream
	}
	d.demand(position{s, everything})
	done, err := !d.busy(s), d.err()
	return done && err == nil, err
}

func (d *streamed) Record(e driver.Event, s driver.Stream) error {
	d.events.Store(e, d.end(s))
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
	return d.holdUntil(s, d.recorded(e))
}

func (d *streamed) WaitEvent(ctx context.Context, e driver.Event) error {
	r := d.recorded(e)
	d.overtake(ctx, r.position)
	return d.reach(ctx, r)
}

func (d *streamed) EventDone(_ context.Context, e driver.Event) (bool, error) {
	r := d.recorded(e)
	d.demand(r.position)
	select {
	case <-r.reached:
		err := d.err()
		return err == nil, err
	default:
		return false, d.err()
	}
}

func (d *streamed) Elapsed(ctx context.Context, start, end driver.Event) (time.Duration, error) {
	from, to := d.recorded(start), d.recorded(end)
	if err := cmp.Or(d.reach(ctx, from), d.reach(ctx, to)); err != nil {
		return 0, err
	}
	return to.time.Sub(from.time), nil
}
