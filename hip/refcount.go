package hip

import "context"

// refCount counts the calls that are using a resource while Device.mu is unlocked, so that another
// goroutine does not free it under them. Device.mu guards it.
type refCount struct {
	count     int
	callbacks []func() // to run when the count is zero
}

func (r *refCount) retain() { r.count++ }

func (r *refCount) release() {
	if r.count--; r.count > 0 {
		return
	}
	for _, run := range r.callbacks {
		run()
	}
	r.callbacks = nil
}

// whenZero calls free now, or when the last of those calls ends. In that case only a fault can make free
// fail, and a wait reports that.
func (r *refCount) whenZero(free func() error) error {
	if r.count == 0 {
		return free()
	}
	r.callbacks = append(r.callbacks, func() { _ = free() })
	return nil
}

// awaitZero waits for the calls that r counts. It unlocks mu meanwhile.
func (d *Device) awaitZero(ctx context.Context, r *refCount) error {
	if r.count == 0 {
		return nil
	}
	over := make(chan struct{})
	r.callbacks = append(r.callbacks, func() { close(over) })
	return d.unlocked(func() error {
		select {
		case <-over:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}
