package checked

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/finding"
	"github.com/hiploader/hiploader/internal/device/spans"
)

// Reading canaries costs several launches. So after the first launches, they are read only now and then.
const alwaysVerified, verifyEvery = 1000, 64

// Foreign brings into checked mode the memory and launches of native code that uses a GPU vendor's runtime. A launch
// runs on that code's own stream, and is verified before the next. Each method works on its caller's thread.
// After a *driver.Fault, every method returns that.
type Foreign struct {
	// PlaceOf is as in [finding.Launch]. It may be set before the first launch.
	PlaceOf func(base uint64) string

	d     *device
	ended driver.Event // by the pending launch
	// running is set while the pending launch is a foreign one, and selfChecking if its kernel has checks in it.
	running, selfChecking bool
	// lastSkipped is the count of launches at the latest one whose canaries were not read.
	lastSkipped int
	// admitted holds the vendor's own allocations that kernels may use.
	admitted spans.Index[finding.Buffer]
}

// NewForeign takes a GPU in checked mode.
func NewForeign(dev driver.Device) (*Foreign, error) {
	d, ok := dev.(*device)
	if !ok {
		return nil, errors.New("the device is no GPU in checked mode")
	}
	f := &Foreign{d: d, admitted: spans.New[finding.Buffer]()}
	return f, f.do(func(context.Context) (err error) {
		d.foreign = f
		f.ended, err = d.NewEvent()
		return err
	})
}

// do runs op with the worker's turn.
func (f *Foreign) do(op operation) error {
	d := f.d
	d.turn.Lock()
	defer d.turn.Unlock()
	if err := d.err(); err != nil {
		return err
	}
	err := op(context.Background())
	if fault, ok := errors.AsType[*driver.Fault](err); ok {
		d.fail(d.blame(*fault))
		return d.err()
	}
	return err
}

// Driver returns the device that is wrapped, and its Checker, which may be nil.
func (f *Foreign) Driver() (driver.Device, driver.Checker) { return f.d.Device, f.d.checker }

// Alloc returns a guarded and poisoned buffer, which any stream may use at once.
func (f *Foreign) Alloc(bytes int) (ptr driver.Ptr, err error) {
	err = f.do(func(ctx context.Context) error {
		if ptr, err = f.d.allocate(ctx, bytes); err != nil {
			return err
		}
		return f.d.Device.Wait(ctx, f.d.stream)
	})
	return ptr, err
}

// Free takes a buffer from Alloc, which no queued work may still use.
func (f *Foreign) Free(ptr driver.Ptr) error {
	return f.do(func(ctx context.Context) error { return f.d.free(ctx, ptr) })
}

// Admit lets kernels use memory that the vendor's runtime has just given. Whatever else was there has been freed.
func (f *Foreign) Admit(ptr driver.Ptr, bytes int) error {
	return f.do(func(context.Context) error {
		b := finding.Buffer{Base: uint64(ptr), Bytes: bytes}
		if old, _ := f.admitted.Find(b.Base, 1); old == b {
			return nil
		}
		return cmp.Or(f.evict(f.admitted.Overlapping(b.Base, bytes)), f.admit(b))
	})
}

func (f *Foreign) admit(b finding.Buffer) error {
	f.admitted.Add(b.Base, b.Bytes, b)
	if f.d.checker == nil {
		return nil
	}
	return f.d.checker.Allow(driver.Ptr(b.Base), b.Bytes)
}

func (f *Foreign) evict(buffers []finding.Buffer) (err error) {
	for _, b := range buffers {
		f.admitted.Remove(b.Base)
		err = cmp.Or(err, f.d.forbid(b))
	}
	return err
}

// Discover admits the vendor's allocation that holds an address, if that is unknown and rangeOf finds one. It returns its start, or 0.
func (f *Foreign) Discover(address uint64, rangeOf func(uint64) (base uint64, bytes int, ok bool)) (ptr driver.Ptr, _ error) {
	err := f.do(func(context.Context) error {
		d := f.d
		if !f.admitted.Vacant(address, 1) || !d.slots.Vacant(address, 1) {
			return nil
		}
		if !d.freed.Vacant(address, 1) { // the vendor would take it for live memory
			if err := d.reclaim(); err != nil {
				return err
			}
		}
		base, bytes, ok := rangeOf(address)
		if !ok || !f.admitted.Vacant(base, bytes) || !d.slots.Vacant(base, bytes) {
			return nil
		}
		ptr = driver.Ptr(base)
		return f.admit(finding.Buffer{Base: base, Bytes: bytes})
	})
	return ptr, err
}

// Revoke undoes each Admit that overlaps a range.
func (f *Foreign) Revoke(ptr driver.Ptr, bytes int) error {
	return f.do(func(ctx context.Context) error {
		if f.admitted.Vacant(uint64(ptr), bytes) {
			return nil
		}
		if err := f.d.verifyPending(ctx); err != nil {
			return err
		}
		return f.evict(f.admitted.Overlapping(uint64(ptr), bytes))
	})
}

// Knows reports whether an address is in or just after a buffer, or in one that was freed lately.
func (f *Foreign) Knows(address uint64) bool {
	d := f.d
	d.turn.Lock()
	defer d.turn.Unlock()
	_, admitted := f.admitted.Find(address, 0)
	return admitted || !d.slots.Vacant(address, 1) || !d.freed.Vacant(address, 1) ||
		slices.ContainsFunc(d.lastFreed, func(b finding.Buffer) bool { return address-b.Base < uint64(b.Bytes) })
}

// Launch verifies the pending launch, and then has start queue l on l.Stream. If start fails, nothing was launched.
func (f *Foreign) Launch(l *driver.Launch, selfChecking bool, start func() error) error {
	return f.do(func(ctx context.Context) error {
		d := f.d
		if err := d.verifyPending(ctx); err != nil {
			return err
		}
		pending := *l // whose stream begin replaces
		err := d.begin(ctx, &pending)
		if err == nil {
			err = start()
		}
		if err != nil {
			d.pending = nil
			return err
		}
		f.running, f.selfChecking = true, selfChecking
		return d.Device.Record(f.ended, l.Stream)
	})
}

// finish is verifyPending for a foreign launch. A bad access is the end of the code that made it, so it is returned.
func (f *Foreign) finish(ctx context.Context) error {
	d := f.d
	if err := d.Device.WaitEvent(ctx, f.ended); err != nil {
		return err
	}
	f.running = false
	if f.selfChecking {
		if found, err := d.collect(ctx, d.stream); found != nil || err != nil {
			return cmp.Or(err, error(&driver.Fault{Finding: found}))
		}
	}
	if d.launches <= alwaysVerified || d.launches%verifyEvery == 0 {
		return d.verifyPending(ctx)
	}
	d.pending, f.lastSkipped = nil, d.launches
	return nil
}

// Poll verifies the pending launch if it has ended, and reports whether none is left.
func (f *Foreign) Poll() (idle bool, err error) {
	err = f.do(func(ctx context.Context) (err error) {
		if idle = !f.running; idle {
			return nil
		}
		if idle, err = f.d.Device.EventDone(ctx, f.ended); !idle {
			return err
		}
		return f.finish(ctx)
	})
	return idle, err
}

// Wait verifies the pending launch.
func (f *Foreign) Wait() error { return f.do(f.d.verifyPending) }

// Verify waits for the pending launch, and then reads the canaries of every buffer.
func (f *Foreign) Verify() error {
	return f.do(func(ctx context.Context) error {
		if err := f.d.verifyPending(ctx); err != nil {
			return err
		}
		return f.d.verify(ctx, slices.Clone(f.d.live))
	})
}
