package hip

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hiploader/hiploader/internal/guard"
)

const maxNamedSuspects = 8

// explain decides what a caller learns of the error that c gave it, and retires
// c after a fault. s is the stream that the caller was using, if any.
func (d *Device) explain(ctx context.Context, c *connection, s *Stream, err error) error {
	if d.closed {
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
	delete(d.lost, s)
	anothersDeadline := c.fault.Cause != nil && ctx.Err() == nil
	if c.reported || anothersDeadline {
		return c.reset("this work")
	}
	c.reported = true
	return c.fault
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
	named := strings.Join(fault.Launches[:min(len(fault.Launches), maxNamedSuspects)], ", ")
	if more := len(fault.Launches) - maxNamedSuspects; more > 0 {
		named += fmt.Sprintf(" and %d more", more)
	}
	guard.Reclassify(&fault)
	fault.Message += "; launched since the last wait: " + named
	return &fault
}

// retire records what is lost with c, and makes way for the spare.
func (d *Device) retire(c *connection) {
	if !d.options.Restart {
		return
	}
	for _, q := range c.busy {
		d.lost[q.stream] = c
	}
	for m := range d.modules {
		m.loseGlobals(c)
	}
	d.conn.Store(nil)
	d.background.Go(func() { _ = c.Close() }) // the fault is all that there is to report
}
