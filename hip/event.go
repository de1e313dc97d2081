package hip

import (
	"context"
	"errors"
	"time"

	"github.com/hiploader/hiploader/hip/driver"
)

// Event marks a point in a stream, so that the host or another stream can wait for it, or so that the time
// between two points can be measured.
type Event struct {
	dev    *Device
	closed bool
	conn   *connection // in which it was last recorded
	handle driver.Event
	queue  *queue // on which it was last recorded
	at     uint64 // the connection's clock then
	calls  refCount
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
		q, err := s.enqueue(c)
		if err != nil {
			return err
		}
		if e.conn != c {
			handle, err := c.NewEvent()
			if err != nil {
				return err
			}
			e.conn, e.handle = c, handle
		}
		e.queue, e.at = q, q.last
		return c.Record(e.handle, q.handle)
	})
}

var errEventClosed = driver.Errorf(driver.InvalidHandle, "the event is closed")

// recorded reports whether e marks anything in c.
func (e *Event) recorded(c *connection, d *Device) (bool, error) {
	switch {
	case e == nil:
		return false, driver.Errorf(driver.InvalidHandle, "the event is nil")
	case e.dev != d:
		return false, driver.Errorf(driver.InvalidHandle, "the event belongs to another device")
	case e.closed:
		return false, errEventClosed
	case e.conn != nil && e.conn != c:
		return false, e.conn.resetError("the event")
	}
	return e.conn != nil, nil
}

// After makes later work on s wait until e is reached. If e was never recorded, it does nothing.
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

// inspect calls look if e has been recorded, unless launches before it were lost.
func (e *Event) inspect(ctx context.Context, look func(*connection) error) error {
	d := e.dev
	c, err := d.acquire(ctx)
	if err != nil {
		return err
	}
	defer d.mu.Unlock()
	recorded, err := e.recorded(c, d)
	if !recorded && !errors.Is(err, ErrReset) {
		return err
	}
	s := e.queue.stream
	if recorded {
		if err = s.takeLostWork(); err == nil {
			err = look(c)
		}
		if err == nil {
			err = c.takeCaught(e.queue)
		}
	}
	if err != nil {
		return d.explain(ctx, c, s, err)
	}
	return nil
}

// poll asks the driver, without mu, whether e has been reached, and notes it if so.
func (e *Event) poll(ask func(driver.Event) (bool, error)) (reached bool, err error) {
	handle, q, at := e.handle, e.queue, e.at
	e.calls.retain()
	defer e.calls.release()
	err = e.dev.unlocked(func() (err error) {
		reached, err = ask(handle)
		return err
	})
	if reached && err == nil && e.queue == q && e.at == at {
		q.markFinished(at)
	}
	return reached, err
}

// Wait returns once the event has been reached.
func (e *Event) Wait(ctx context.Context) error { return e.dev.bounded(ctx, e.wait) }

func (e *Event) wait(ctx context.Context) error {
	return e.inspect(ctx, func(c *connection) error {
		_, err := e.poll(func(handle driver.Event) (bool, error) { return true, c.WaitEvent(ctx, handle) })
		return err
	})
}

// Done reports whether the event has been reached.
func (e *Event) Done(ctx context.Context) (bool, error) {
	done := true
	err := e.inspect(ctx, func(c *connection) (err error) {
		if e.at > e.queue.finished { // a busy driver may say "not yet" of anything
			done, err = e.poll(func(handle driver.Event) (bool, error) { return c.EventDone(ctx, handle) })
		}
		return err
	})
	return done && err == nil, err
}

// Since waits for both events, and returns the device's time from start to e.
func (e *Event) Since(ctx context.Context, start *Event) (elapsed time.Duration, err error) {
	if ctx.Err() != nil {
		return 0, e.dev.bounded(ctx, e.wait)
	}
	timed := false
	err = e.inspect(ctx, func(c *connection) (err error) {
		if timed, err = start.recorded(c, e.dev); !timed {
			return err
		}
		from := start.handle
		start.calls.retain()
		defer start.calls.release()
		_, err = e.poll(func(to driver.Event) (_ bool, err error) {
			if err = c.WaitEvent(ctx, to); err == nil {
				err = c.WaitEvent(ctx, from)
			}
			if err == nil {
				elapsed, err = c.Elapsed(ctx, from, to)
			}
			return true, err
		})
		return err
	})
	if err == nil && !timed {
		err = driver.Errorf(driver.InvalidHandle, "the event was never recorded")
	}
	return elapsed, err
}

// Close releases the event. A second Close does nothing.
func (e *Event) Close() error {
	return e.dev.release(&e.closed, func(c *connection) error {
		if e.conn != c {
			return nil
		}
		return e.calls.whenZero(func() error { return c.DestroyEvent(e.handle) })
	})
}
