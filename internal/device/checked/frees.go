package checked

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hiploader/hiploader/hip/driver"
)

// maxPendingFrees bounds the work for each launch. Later launches may still use a buffer whose free is beyond it.
const maxPendingFrees = 64

// frees are those that a [streamed] has queued. Each waits for the work of every stream, any of which may use
// the buffer. Until then, the buffer is hidden from the launches that must not.
type frees struct {
	issued atomic.Uint64 // launches

	freesMu      sync.Mutex
	pendingFrees []pendingFree
}

type pendingFree struct {
	ptr        driver.Ptr
	lastLaunch uint64 // that may use it
}

func (d *streamed) Free(ptr driver.Ptr) error {
	for _, s := range d.busyStreams() {
		if err := d.holdUntil(noStream, d.end(s)); err != nil {
			return err
		}
	}
	d.freesMu.Lock()
	if d.checker != nil && len(d.pendingFrees) < maxPendingFrees {
		d.pendingFrees = append(d.pendingFrees, pendingFree{ptr, d.issued.Load()})
	}
	d.freesMu.Unlock()
	drop := func(ctx context.Context) error {
		if err := d.verifyPending(ctx); err != nil {
			return err
		}
		d.freesMu.Lock()
		d.pendingFrees = slices.DeleteFunc(d.pendingFrees, func(f pendingFree) bool { return f.ptr == ptr })
		d.freesMu.Unlock()
		if d.checker == nil {
			return nil
		}
		return d.checker.Forbid(ptr)
	}
	return cmp.Or(d.enqueue(noStream, drop), d.device.Free(ptr))
}

// Expire says that no launch which has not begun may use a buffer, whose Free has been queued. It is for a
// free that is ordered only with one stream, when that stream reaches it.
func Expire(dev driver.Device, ptr driver.Ptr) {
	d, ok := dev.(*streamed)
	if !ok {
		return
	}
	d.freesMu.Lock()
	defer d.freesMu.Unlock()
	if i := slices.IndexFunc(d.pendingFrees, func(f pendingFree) bool { return f.ptr == ptr }); i >= 0 {
		d.pendingFrees[i].lastLaunch = 0
	}
}

// hideFreed comes before each launch. It hides nothing from one that is still running.
func (d *streamed) hideFreed(launch uint64) (err error) {
	d.freesMu.Lock()
	defer d.freesMu.Unlock()
	for _, f := range d.pendingFrees {
		s, _ := d.slots.Find(uint64(f.ptr), 1)
		switch hide := launch > f.lastLaunch; {
		case hide && !s.hidden && len(d.overlapping) == 0:
			s.hidden, err = true, d.checker.Forbid(s.ptr)
		case !hide && s.hidden:
			s.hidden, err = false, d.checker.Allow(s.ptr, s.bytes)
		}
		if err != nil {
			break
		}
	}
	return err
}
