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
