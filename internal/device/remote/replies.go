package remote

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/ring"
	"github.com/hiploader/hiploader/internal/sys/spin"
)

// replies hands out the slots in which the plugin answers.
type replies struct {
	tickets [ring.Slots]ticket
	free    chan *ticket
	// preferred is the ticket that a lone caller uses each time, so that its slot stays in cache.
	preferred atomic.Pointer[ticket]
	spinner   spin.Spinner
}

// ticket reserves one reply slot, and holds the number of the latest request made with it.
type ticket struct {
	slot   *ring.Slot
	index  uint16
	number uint32
}

func (r *replies) init(control *ring.Control) {
	r.free = make(chan *ticket, len(r.tickets))
	for i := range r.tickets {
		r.tickets[i] = ticket{slot: &control.Slots[i], index: uint16(i)}
		if i > mailboxSlot {
			r.putBack(&r.tickets[i])
		}
	}
}

func (r *replies) putBack(t *ticket) {
	if t.index == mailboxSlot+1 {
		r.preferred.Store(t)
	} else {
		r.free <- t
	}
}

func (t *ticket) answered() bool { return t.slot.Done.Load() == t.number }

// request queues a command that will be answered in t.
func (c *client) request(ctx context.Context, t *ticket, command ring.Command) error {
	t.number++
	command.Slot, command.Value = t.index, t.number
	return c.pushWithin(ctx, command, nil)
}

// await returns once the latest request in t has been answered. If ctx is cancelled first, the answer is
// still to come, and t must be awaited again before its next request.
func (c *client) await(ctx context.Context, t *ticket) error {
	return c.awaitHandingOver(ctx, t, ring.Handover{})
}

func (c *client) awaitHandingOver(ctx context.Context, t *ticket, handover ring.Handover) error {
	waiting := t.number - 1
	changed := func() bool {
		handover.Poll()
		return t.slot.Done.Load() != waiting || !c.healthy()
	}
	if !c.replies.spinner.Until(changed) && !t.sleep(ctx, changed) {
		return c.giveUp(ctx)
	}
	if err := c.health(); err != nil {
		return err
	}
	if !t.answered() {
		return c.stop(protocolFault(ring.ErrCorrupt))
	}
	return nil
}

// sleep blocks until changed is true or ctx ends, and reports whether it is true.
func (t *ticket) sleep(ctx context.Context, changed func() bool) bool {
	if ctx.Done() != nil {
		defer context.AfterFunc(ctx, func() { wake(t.slot) })()
	}
	sleepOn(t.slot, t.number-1, 25*time.Millisecond, func() bool { return changed() || ctx.Err() != nil })
	return changed()
}

// call makes a request and waits for its result.
func (c *client) call(ctx context.Context, command ring.Command) (result uint64, err error) {
	t := c.replies.preferred.Swap(nil)
	if t == nil {
		if t, err = receive(ctx, c, c.replies.free); err != nil {
			return 0, err
		}
	}
	if err := c.request(ctx, t, command); err != nil {
		c.replies.putBack(t)
		return 0, err
	}
	if result, err = c.collect(ctx, t, command.Op); err != nil && cancelled(err) {
		go c.collectUnwanted(t, command.Op)
	}
	c.flushOutput(ctx)
	return result, err
}

// collect waits for the result of a call. Unless ctx is cancelled, it then gives t back.
func (c *client) collect(ctx context.Context, t *ticket, op ring.Op) (result uint64, err error) {
	var handover ring.Handover
	if op == opWait && c.info.Backend != driver.CPU { // a GPU leaves microseconds to spend
		handover = c.ring.HandOver()
	}
	switch err = c.awaitHandingOver(ctx, t, handover); {
	case err == nil && op != opWait:
		result = t.slot.Result.Load()
		if code := t.slot.Code.Load(); code != 0 {
			result, err = 0, driver.Code(code)
		}
	case err != nil && cancelled(err):
		return 0, err
	}
	c.replies.putBack(t)
	return result, err
}

// collectUnwanted finishes a call that was cancelled, and frees what it allocated.
// Its errors are faults, which the next call reports.
func (c *client) collectUnwanted(t *ticket, op ring.Op) {
	if ptr, err := c.collect(context.Background(), t, op); err == nil && (op == opAlloc || op == opAllocFenced) {
		_ = c.Free(driver.Ptr(ptr))
	}
}

// receive takes a value from a channel that other callers refill. They also do so when the process ends.
func receive[T any](ctx context.Context, c *client, from chan T) (value T, err error) {
	select {
	case value = <-from:
		return value, nil
	default:
	}
	select {
	case value = <-from:
		return value, nil
	case <-ctx.Done():
		return value, c.giveUp(ctx)
	}
}
