package hip

import (
	"cmp"
	"context"
	"errors"
	"time"
)

// overdueGrace is how long work has to show that it has finished, once its deadline has passed.
const overdueGrace = 50 * time.Millisecond

// overdue is the outcome of a wait whose context had ended before it began. A
// deadline bounds launches however late the wait comes, so those that are still
// running are stopped. A cancelled context stops nothing.
func (d *Device) overdue(ctx context.Context, wait func(context.Context) error) error {
	if !d.options.Restart || !errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return ctx.Err()
	}
	grace, cancel := context.WithTimeout(context.Background(), overdueGrace)
	defer cancel()
	d.lock(grace)
	c := d.conn.Load()
	launched := c != nil && len(c.suspects) > 0
	d.mu.Unlock()
	if !launched {
		return ctx.Err()
	}
	return cmp.Or(wait(grace), ctx.Err())
}
