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
	fault, isFault := errors.AsType[*Fault](err)
	if isFault && fault.Caught {
		return fault
	}
	if isFault && c.fault == nil {
		c.fault = d.blame(c, fault)
		d.reset(c)
	}
	switch {
	case isFault && !d.options.Restart:
		return c.fault
	case s != nil && s.faultIn != nil && (isFault || errors.Is(err, ErrReset)):
		own := s.faultIn
		s.faultIn, own.reported = nil, true
		d.markReported(s)
		return own.fault
	case !isFault:
		return err
	}
	d.markReported(s)
	anothersDeadline := c.fault.Cause != nil && !errors.Is(ctx.Err(), context.DeadlineExceeded)
	if c.reported || c.owned || anothersDeadline {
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

// unreportedFault returns the connection that a launch on s has ended, if no caller has that fault yet.
func (s *Stream) unreportedFault() *connection {
	if s.faultIn == nil || s.faultIn.reported {
		return nil
	}
	return s.faultIn
}

// resetError says that what was lost with c. It does not wrap the fault, which belongs to another caller.
func (c *connection) resetError(what string) error {
	return fmt.Errorf("%s was lost: %w (%s)", what, ErrReset, c.fault.Error())
}

// blame names the launches that may have caused a fault, unless checked mode has named one.
func (d *Device) blame(c *connection, found *Fault) *Fault {
	if d.options.Checked {
		// A call such as Load bypasses checked mode's queue, so its fault names no launch.
		_ = errors.As(c.Wait(context.Background(), 0), &found)
	}
	fault := *found
	if earlier, ok := errors.AsType[*Fault](c.takeCaught(nil)); ok {
		fault.Message += "; before that, " + earlier.Message
	}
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
			// A timeout belongs to the caller whose deadline it was.
			if q.handle == c.fault.Stream && c.fault.Cause == nil {
				q.stream.faultIn, c.owned = c, true
			} else if q.stream.unreportedFault() == nil {
				q.stream.faultIn = nil
			}
		}
	}
	for m := range d.modules {
		m.loseGlobals(c)
	}
	d.conn.Store(nil)
	c.recentKernels = nil
	discarded := make(chan struct{})
	d.discarded = discarded
	d.background.Go(func() {
		defer close(discarded)
		c.discard()
	})
}
