package hip

import (
	"context"
	"errors"
	"fmt"

	"github.com/hiploader/hiploader/internal/device/checked"
	"github.com/hiploader/hiploader/internal/text/excerpt"
)

const maxNamedKernels = 8

// explain turns an error from c into the one that the caller gets, and resets the device after a fault. s
// is the stream that the caller was using, if any.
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
		d.reset(c)
	}
	if !d.options.Restart {
		return c.fault
	}
	d.markReported(s)
	anothersDeadline := c.fault.Cause != nil && ctx.Err() == nil
	if c.reported || anothersDeadline {
		return c.resetError("this work")
	}
	c.reported = true
	return c.fault
}

// lostWork records that a stream had unfinished launches when a connection failed.
type lostWork struct {
	with *connection
	// reportedIndirectly says that a wait on a stream that is ordered with this one has failed already.
	reportedIndirectly bool
}

// markReported notes that a caller who was using s, which may be nil, has been told of a fault.
func (d *Device) markReported(s *Stream) {
	delete(d.lost, s)
	for other, lost := range d.lost {
		if s != nil && s.orderedWith(other) {
			d.lost[other] = lostWork{with: lost.with, reportedIndirectly: true}
		}
	}
}

// takeLostWork returns the error for a wait on s, if a fault discarded launches that the wait would have
// covered. Each loss is reported only once.
func (s *Stream) takeLostWork() error {
	d := s.dev
	if lost, ok := d.lost[s]; ok {
		d.markReported(s)
		return lost.with.resetError("the work on this stream")
	}
	if s != d.defaultStream {
		return nil
	}
	for other, lost := range d.lost {
		if !lost.reportedIndirectly && s.orderedWith(other) {
			d.markReported(s)
			return lost.with.resetError("earlier work on another stream")
		}
	}
	return nil
}

// resetError says that what was lost with c. It does not wrap the fault, which belongs to another caller.
func (c *connection) resetError(what string) error {
	return fmt.Errorf("%s was lost: %w (%s)", what, ErrReset, c.fault.Error())
}

// blame names the launches that may have caused a fault, unless checked mode has named one.
func (c *connection) blame(fault Fault) *Fault {
	if len(fault.Launches) > 0 || len(c.recentKernels) == 0 {
		return &fault
	}
	for _, k := range c.recentKernels {
		fault.Launches = append(fault.Launches, k.Name())
	}
	checked.Reclassify(&fault)
	fault.Message += "; launched since the last wait: " + excerpt.List(fault.Launches, maxNamedKernels)
	return &fault
}

// reset records what is lost with c and closes it, so that the next call switches to the spare.
func (d *Device) reset(c *connection) {
	if !d.options.Restart {
		return
	}
	for _, q := range c.busy {
		// Only launches count. Copies and fills went to buffers, and using a lost buffer is an error anyway.
		if q.launched > q.finished {
			d.lost[q.stream] = lostWork{with: c}
		}
	}
	for m := range d.modules {
		m.loseGlobals(c)
	}
	d.conn.Store(nil)
	c.recentKernels = nil
	d.background.Go(c.discard)
}
