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

const (
	// exclusiveTime is how long a launch has the device to itself. One that takes longer may be
	// waiting for the host, which may be waiting for another stream.
	exclusiveTime = 250 * time.Millisecond
	watchInterval = 5 * time.Millisecond
)

// watchdog looks after the launch that a [streamed] is running. Kernels run on their queue's goroutine, since
// waking another costs more than a small kernel. If one takes long or its device fails, the watchdog takes over its turn.
type watchdog struct {
	watchMu  sync.Mutex
	watched  *runningLaunch
	watching bool
}

type runningLaunch struct {
	launch       [1]driver.Launch
	named, inner driver.Stream
	firstSeen    time.Time
}

func (d *streamed) Launch(l *driver.Launch) error {
	r := &runningLaunch{launch: [...]driver.Launch{*l}, named: l.Stream}
	r.launch[0].Args = bytes.Clone(l.Args)
	serial := d.issued.Add(1)
	_, err := d.push(l.Stream, step{args: r.launch[0].Args, op: func(ctx context.Context) error {
		if err := cmp.Or(d.hideFreed(serial), d.begin(ctx, &r.launch[0])); err != nil {
			return err
		}
		if err := d.runWatched(ctx, r); err != nil {
			return err
		}
		return d.verifyPending(ctx)
	}})
	return err
}

func (d *streamed) runWatched(ctx context.Context, r *runningLaunch) error {
	r.inner = d.stream
	d.watchMu.Lock()
	if d.watched = r; !d.watching {
		d.watching = true
		time.AfterFunc(watchInterval, d.watch)
	}
	d.watchMu.Unlock()

	err := cmp.Or(d.native.LaunchAll(r.launch[:]), d.Device.Wait(ctx, r.inner))

	d.watchMu.Lock()
	hasTurn := d.watched == r
	if hasTurn {
		d.watched = nil
	}
	d.watchMu.Unlock()
	if hasTurn {
		return err
	}
	d.turn.Lock()
	d.makePendingAgain(r)
	if err = cmp.Or(err, d.err()); err == nil {
		err = d.report(ctx, r.inner)
	}
	return cmp.Or(err, d.Device.DestroyStream(r.inner))
}

func (d *streamed) makePendingAgain(r *runningLaunch) {
	d.overlapping = slices.DeleteFunc(d.overlapping, func(l *driver.Launch) bool { return l == &r.launch[0] })
	d.pending, d.pendingStream = &r.launch[0], r.named
	d.launches++ // it may have written to canaries that have been verified since it began
}

func (d *streamed) watch() {
	r := d.overdueLaunch()
	if r == nil {
		return
	}
	d.overlapping, d.pending = append(d.overlapping, d.pending), nil
	d.stream, _ = d.Device.NewStream() // fails only with the device
	d.turn.Unlock()
	if err := d.Device.Wait(d.lifetime, r.inner); err != nil { // the kernel may never return
		d.run(step{op: func(context.Context) error {
			d.makePendingAgain(r)
			return err
		}})
	}
}

// overdueLaunch gives its caller the turn of the launch that it returns, if any.
func (d *streamed) overdueLaunch() *runningLaunch {
	d.watchMu.Lock()
	defer d.watchMu.Unlock()
	r := d.watched
	if r != nil {
		r.firstSeen = cmp.Or(r.firstSeen, time.Now())
		if _, err := d.Device.Done(d.lifetime, r.inner); err == nil && time.Since(r.firstSeen) < exclusiveTime {
			time.AfterFunc(watchInterval, d.watch)
			return nil
		}
	}
	d.watched, d.watching = nil, false
	return r
}
