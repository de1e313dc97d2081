package hip

import (
	"context"
	"time"

	"github.com/hiploader/hiploader/hip/driver"
)

// Event marks a point in a stream, to be waited for or timed.
type Event struct {
	dev    *Device
	closed bool
	conn   *connection // in which it was last recorded
	handle driver.Event
}

// NewEvent makes an event that has not been recorded.
func (d *Device) NewEvent() (*Event, error) { return &Event{dev: d}, nil }

// Record marks the present end of s, or of the default stream if s is nil.
func (e *Event) Record(s *Stream) error {
	s, err := e.dev.stream(s)
	if err != nil {
		return err
	}
	return e.dev.locked(context.Background(), s, func(c *connection) error {
		if e.closed {
			return errEventClosed
		}
		if e.conn != c {
			handle, err := c.NewEvent()
			if err != nil {
				return err
			}
			e.conn, e.handle = c, handle
		}
		q, err := s.enqueue(c)
		if err != nil {
			return err
		}
		return c.Record(e.handle, q.handle)
	})
}

var errEventClosed = driver.Errorf(driver.InvalidHandle, "the event is closed")

// recorded reports whether e marks anything in c.
func (e *Event) recorded(c *connection, d *Device) (bool, error) {
	switch {
	case e.dev != d:
		return false, driver.Errorf(driver.InvalidHandle, "the event belongs to another device")
	case e.closed:
		return false, errEventClosed
	case e.conn != nil && e.conn != c:
		return false, e.conn.reset("the event")
	}
	return e.conn != nil, nil
}

// After holds later work on s until e is reached. An event that was never
// recorded holds nothing.
func (s *Stream) After(e *Event) error {
	return s.dev.locked(context.Background(), s, func(c *connection) error {
		if recorded, err := e.recorded(c, s.dev); !recorded {
			return err
		}
		q, err := s.enqueue(c)
		if err != nil {
			return err
		}
		return c.After(q.handle, e.handle)
	})
}

// await runs call, which may block, if e has been recorded.
func (e *Event) await(ctx context.Context, call func(*connection, driver.Event) error) error {
	return e.dev.locked(ctx, e.dev.main, func(c *connection) error {
		if recorded, err := e.recorded(c, e.dev); !recorded {
			return err
		}
		handle := e.handle
		return e.dev.unlocked(func() error { return call(c, handle) })
	})
}

// Wait returns once the event has been reached.
func (e *Event) Wait(ctx context.Context) error {
	return e.await(ctx, func(c *connection, handle driver.Event) error { return c.WaitEvent(ctx, handle) })
}

// Done reports whether the event has been reached.
func (e *Event) Done(ctx context.Context) (bool, error) {
	done := true
	err := e.await(ctx, func(c *connection, handle driver.Event) (err error) {
		done, err = c.EventDone(ctx, handle)
		return err
	})
	return done && err == nil, err
}

// Since waits for both events, and returns the device's time from start to e.
func (e *Event) Since(ctx context.Context, start *Event) (elapsed time.Duration, err error) {
	err = e.dev.locked(ctx, e.dev.main, func(c *connection) error {
		for _, event := range []*Event{start, e} {
			recorded, err := event.recorded(c, e.dev)
			if err != nil {
				return err
			}
			if !recorded {
				return driver.Errorf(driver.InvalidHandle, "the event was never recorded")
			}
		}
		from, to := start.handle, e.handle
		return e.dev.unlocked(func() (err error) {
			if err := c.WaitEvent(ctx, to); err != nil {
				return err
			}
			if err := c.WaitEvent(ctx, from); err != nil {
				return err
			}
			elapsed, err = c.Elapsed(ctx, from, to)
			return err
		})
	})
	return elapsed, err
}

// Close releases the event. A second Close does nothing.
func (e *Event) Close() error {
	return e.dev.release(&e.closed, func(c *connection) error {
		if e.conn != c {
			return nil
		}
		return c.DestroyEvent(e.handle)
	})
}
