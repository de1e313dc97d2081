package hip

import (
	"cmp"
	"context"
	"errors"
	"time"
)

// lateWaitGrace is how long work has to show that it has finished, when the wait
// for it begins after its deadline.
const lateWaitGrace = 50 * time.Millisecond

// bounded calls wait with ctx. If the deadline of ctx has passed already, launches
// that are still running are stopped all the same, since that deadline was meant
// to bound them. A context that was cancelled stops nothing.
func (d *Device) bounded(ctx context.Context, wait func(context.Context) error) error {
	if ctx.Err() == nil {
		return wait(ctx)
	}
	if !d.options.Restart || !errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return ctx.Err()
	}
	grace, cancel := context.WithTimeout(context.Background(), lateWaitGrace)
	defer cancel()
	d.lock(grace)
	c := d.conn.Load()
	launched := c != nil && len(c.recentKernels) > 0
	d.mu.Unlock()
	if !launched {
		return ctx.Err()
	}
	return cmp.Or(wait(grace), ctx.Err())
}

// interrupt stops the driver's work, if it can be stopped, and reports whether it could.
// Every call to the driver then fails with a fault.
func (c *connection) interrupt(cause error) bool {
	if c == nil || c.interrupter == nil {
		return false
	}
	c.interrupter.Interrupt(cause)
	return true
}

// giveUp is for a call whose context has ended while it waited for its turn. A
// deadline interrupts the driver: giveUp then returns nil, and the call goes on to
// meet the fault. Otherwise only that call ends, with the error that giveUp returns.
func (c *connection) giveUp(ctx context.Context) error {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) && c.interrupt(ctx.Err()) {
		return nil
	}
	return ctx.Err()
}
