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
			r.free <- &r.tickets[i]
		}
	}
	r.preferred.Store(<-r.free)
}

func (t *ticket) answered() bool { return t.slot.Done.Load() == t.number }

// request queues a command that will be answered in t.
func (c *client) request(ctx context.Context, t *ticket, command ring.Command) error {
	t.number++
	command.Slot, command.Value = t.index, t.number
	return c.pushWithin(ctx, command, nil)
}

// await returns once the latest request in t has been answered. The end of ctx ends the process.
func (c *client) await(ctx context.Context, t *ticket) error {
	return c.awaitHandingOver(ctx, t, ring.Handover{})
}

func (c *client) awaitHandingOver(ctx context.Context, t *ticket, handover ring.Handover) error {
	waiting := t.number - 1
	changed := func() bool {
		handover.Poll()
		return t.slot.Done.Load() != waiting || !c.healthy()
	}
	if !c.replies.spinner.Until(changed) {
		c.sleep(ctx, t, changed)
	}
	if err := c.health(); err != nil {
		return err
	}
	if !t.answered() {
		return c.stop(protocolFault(ring.ErrCorrupt))
	}
	return nil
}

func (c *client) sleep(ctx context.Context, t *ticket, changed func() bool) {
	defer c.interruptAt(ctx)()
	sleepOn(t.slot, t.number-1, 25*time.Millisecond, changed)
}

// call makes a request and waits for its result.
func (c *client) call(ctx context.Context, command ring.Command) (uint64, error) {
	t := c.replies.preferred.Swap(nil)
	if t != nil {
		defer c.replies.preferred.Store(t)
	} else {
		var err error
		if t, err = receive(ctx, c, c.replies.free); err != nil {
			return 0, err
		}
		defer func() { c.replies.free <- t }()
	}
	if err := c.request(ctx, t, command); err != nil {
		return 0, err
	}
	var handover ring.Handover
	if command.Op == opWait && c.info.Backend != driver.CPU { // a GPU leaves microseconds to spend
		handover = c.ring.HandOver()
	}
	if err := c.awaitHandingOver(ctx, t, handover); err != nil || command.Op == opWait {
		return 0, err
	}
	if code := t.slot.Code.Load(); code != 0 {
		return 0, driver.Code(code)
	}
	return t.slot.Result.Load(), nil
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
		return value, c.timeOut(ctx.Err())
	}
}
