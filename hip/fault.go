package hip

import (
	"context"
	"errors"
	"fmt"

	"github.com/hiploader/hiploader/internal/device/checked"
	"github.com/hiploader/hiploader/internal/text/excerpt"
)

const maxNamedSuspects = 8

// explain decides what a caller learns of the error that c gave it, and retires
// c after a fault. s is the stream that the caller was using, if any.
func (d *Device) explain(ctx context.Context, c *connection, s *Stream, err error) error {
	if d.closed() {
		return ErrClosed
	}
	fault, ok := errors.AsType[*Fault](err)
	if !ok {
		return err
	}
	if c.fault == nil {
		c.fault = c.blame(*fault)
		d.retire(c)
	}
	if !d.options.Restart {
		return c.fault
	}
	d.told(s)
	anothersDeadline := c.fault.Cause != nil && ctx.Err() == nil
	if c.reported || anothersDeadline {
		return c.reset("this work")
	}
	c.reported = true
	return c.fault
}

// loss is the end of a stream's launches, with a connection.
type loss struct {
	with *connection
	// implied says that a caller who was waiting behind them has had an error.
	implied bool
}

// told notes that a caller who was using s, if any, has learnt of a fault.
func (d *Device) told(s *Stream) {
	delete(d.lost, s)
	for other, lost := range d.lost {
		if s != nil && s.orderedWith(other) {
			d.lost[other] = loss{with: lost.with, implied: true}
		}
	}
}

// takeLoss is what a wait on s must say, once, of launches that a fault discarded.
func (s *Stream) takeLoss() error {
	d := s.dev
	if lost, ok := d.lost[s]; ok {
		d.told(s)
		return lost.with.reset("the work on this stream")
	}
	if s != d.main {
		return nil
	}
	for other, lost := range d.lost {
		if !lost.implied && s.orderedWith(other) {
			d.told(s)
			return lost.with.reset("earlier work on another stream")
		}
	}
	return nil
}

// reset says that what was lost with c. It does not wrap the fault, which is another caller's.
func (c *connection) reset(what string) error {
	return fmt.Errorf("%s was lost: %w (%s)", what, ErrReset, c.fault.Error())
}

// blame names the launches that may have caused a fault, unless checked mode has named one.
func (c *connection) blame(fault Fault) *Fault {
	if len(fault.Launches) > 0 || len(c.suspects) == 0 {
		return &fault
	}
	for _, k := range c.suspects {
		fault.Launches = append(fault.Launches, k.Name())
	}
	checked.Reclassify(&fault)
	fault.Message += "; launched since the last wait: " + excerpt.List(fault.Launches, maxNamedSuspects)
	return &fault
}

// retire records what is lost with c, and makes way for the spare.
func (d *Device) retire(c *connection) {
	if !d.options.Restart {
		return
	}
	for _, q := range c.busy {
		// Whatever else was queued went to buffers, which tell of their own loss.
		if q.launched > q.finished {
			d.lost[q.stream] = loss{with: c}
		}
	}
	for m := range d.modules {
		m.loseGlobals(c)
	}
	d.conn.Store(nil)
	c.suspects = nil
	d.background.Go(c.discard)
}
