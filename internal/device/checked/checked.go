// Package checked implements checked mode, as a driver that wraps another. It surrounds each buffer with
// canary bytes and unmapped pages (fences), and verifies each launch before the next one starts, so that a
// fault has exactly one launch to blame. Where the driver is a [driver.Checker], kernels also check
// themselves, and what they find leaves the device usable.
package checked

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/finding"
	"github.com/hiploader/hiploader/internal/device/pool"
	"github.com/hiploader/hiploader/internal/device/spans"
)

// Options say how much is checked, and who is told.
type Options struct {
	Sanitize driver.Sanitize
	// LaunchRecord is nil, or has [LaunchRecordBytes].
	LaunchRecord []byte
	// OnCaught gets each fault that a kernel's checks have caught, and OnNote each note, before the wait
	// for that launch returns.
	OnCaught func(*driver.Fault)
	OnNote   func(driver.Note)
	// PlaceOf is as in [finding.Launch].
	PlaceOf func(base uint64) string
}

// device runs all streams as one, except as part of [streamed] or [reordered]. That is a valid order, as an event can only
// be waited for after it has been recorded.
type device struct {
	driver.Device
	*worker
	Options
	checker driver.Checker // nil unless kernels check themselves
	stream  driver.Stream
	streams atomic.Uint64 // ever made
	pinned  sync.Map      // the bytes at each driver.Ptr from AllocHost, for messages

	// Only the operation that has the worker's turn touches the rest.
	pending       *driver.Launch   // launched, and not yet verified
	pendingStream driver.Stream    // the one that its caller named
	foreign       *Foreign         // nil unless native code launches kernels itself
	overlapping   []*driver.Launch // still running, after giving up their turn
	launches      int
	slots         spans.Index[*slot]
	freed         spans.Index[*slot] // freed slots that may still be mapped, because they are in quarantine or in the pool
	quarantine    []*slot            // freed slots that are kept from reuse, oldest first
	lastFreed     []finding.Buffer   // for messages, oldest first
	live          []*slot
	fenced        int // how many of live have fences
	allocations   int // ever made
	nextOther     int // index in live of the next buffer to verify besides the arguments
	pool          *pool.Pool
	scratch       driver.HostMemory
}

// New wraps inner, which it then owns.
func New(ctx context.Context, inner driver.Device, options Options) (driver.Device, error) {
	options.Sanitize = cmp.Or(options.Sanitize, driver.SanitizeAuto)
	if !slices.Contains(driver.SanitizeLevels, options.Sanitize) {
		return nil, driver.Errorf(driver.InvalidValue, "the sanitize level is %q: expected auto, all or off", options.Sanitize)
	}
	d := &device{Device: inner, Options: options, slots: spans.New[*slot](), freed: spans.New[*slot](), pool: pool.New(inner.Free)}
	err := d.startChecks(ctx)
	if err != nil {
		return nil, err
	}
	if d.stream, err = inner.NewStream(); err != nil {
		return nil, err
	}
	if d.scratch, err = inner.AllocHost(ctx, slotsPerWait*canaryBytes); err != nil {
		return nil, err
	}
	interrupter, _ := inner.(driver.Interrupter)
	native, inProcess := inner.(interface {
		driver.Native
		driver.Caller
	})
	lazy := inner.Info().Backend == driver.CPU && d.checker != nil
	d.worker = newWorker(interrupter, d.blame, inProcess || lazy)
	if d.lazy = lazy; inProcess {
		return &streamed{device: d, native: native}, nil
	} else if lazy {
		return reordered{&streamed{device: d}}, nil
	}
	return d, nil
}

func (d *device) Close() error {
	d.stop()
	return errors.Join(d.Device.Close(), d.FreeHost(d.scratch))
}

func (d *device) Launch(l *driver.Launch) error {
	launch := *l
	launch.Args = bytes.Clone(l.Args)
	return d.enqueue(l.Stream, func(ctx context.Context) error {
		if err := d.begin(ctx, &launch); err != nil {
			return err
		}
		return d.Device.Launch(&launch)
	})
}

// begin makes l the pending launch. Its caller then launches it.
func (d *device) begin(ctx context.Context, l *driver.Launch) error {
	if err := d.verifyPending(ctx); err != nil {
		return err
	}
	d.pending, d.pendingStream, l.Stream = l, l.Stream, d.stream
	d.launches++
	d.recordLaunch()
	return d.unmapFreedArguments()
}

// afterVerifying runs op once the pending launch has been verified.
func (d *device) afterVerifying(ctx context.Context, s driver.Stream, op operation) error {
	return d.call(ctx, s, func(ctx context.Context) error {
		if err := d.verifyPending(ctx); err != nil {
			return err
		}
		return op(ctx)
	})
}

func (d *device) Upload(ctx context.Context, s driver.Stream, dst driver.Ptr, src []byte) error {
	return d.afterVerifying(ctx, s, func(ctx context.Context) error { return d.Device.Upload(ctx, d.stream, dst, src) })
}

func (d *device) Download(ctx context.Context, s driver.Stream, dst []byte, src driver.Ptr) error {
	return d.afterVerifying(ctx, s, func(ctx context.Context) error { return d.Device.Download(ctx, d.stream, dst, src) })
}

func (d *device) Wait(ctx context.Context, _ driver.Stream) error {
	return d.call(ctx, noStream, d.finish)
}

// finish waits for the inner stream, and verifies its work.
func (d *device) finish(ctx context.Context) error {
	if d.pending != nil {
		return d.verifyPending(ctx)
	}
	return d.Device.Wait(ctx, d.stream)
}

func (d *device) WaitEvent(ctx context.Context, e driver.Event) error {
	return d.afterVerifying(ctx, noStream, func(ctx context.Context) error { return d.Device.WaitEvent(ctx, e) })
}

func (d *device) Elapsed(ctx context.Context, start, end driver.Event) (elapsed time.Duration, err error) {
	err = d.afterVerifying(ctx, noStream, func(ctx context.Context) (err error) {
		elapsed, err = d.Device.Elapsed(ctx, start, end)
		return err
	})
	return elapsed, err
}

func (d *device) Done(ctx context.Context, _ driver.Stream) (done bool, err error) {
	if d.busy(noStream) {
		return false, d.err()
	}
	err = d.call(ctx, noStream, func(ctx context.Context) (err error) {
		if done, err = d.Device.Done(ctx, d.stream); !done {
			return err
		}
		return d.verifyPending(ctx)
	})
	return done && err == nil, err
}

// EventDone may answer late, but never says true before the work has been verified.
func (d *device) EventDone(ctx context.Context, _ driver.Event) (bool, error) {
	return d.Done(ctx, d.stream)
}

func (d *device) Copy(_ driver.Stream, dst, src driver.Ptr, bytes int) error {
	return d.enqueue(noStream, func(context.Context) error { return d.Device.Copy(d.stream, dst, src, bytes) })
}

func (d *device) Fill(_ driver.Stream, dst driver.Ptr, value byte, bytes int) error {
	return d.enqueue(noStream, func(context.Context) error { return d.Device.Fill(d.stream, dst, value, bytes) })
}

func (d *device) Record(e driver.Event, _ driver.Stream) error {
	return d.enqueue(noStream, func(context.Context) error { return d.Device.Record(e, d.stream) })
}

func (d *device) DestroyEvent(e driver.Event) error {
	return d.enqueue(noStream, func(context.Context) error { return d.Device.DestroyEvent(e) })
}

// NewStream returns a handle that the inner device never sees.
func (d *device) NewStream() (driver.Stream, error) { return driver.Stream(d.streams.Add(1)), nil }

func (d *device) DestroyStream(driver.Stream) error       { return nil }
func (d *device) After(driver.Stream, driver.Event) error { return nil }
