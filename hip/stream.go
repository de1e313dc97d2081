package hip

import (
	"context"
	"slices"

	"github.com/hiploader/hiploader/hip/driver"
)

// Stream runs work in the order in which it was queued. A nil *Stream, where
// one is asked for, is the default stream. As in HIP, work on the default
// stream waits for all earlier work on other streams, and they wait for it.
type Stream struct {
	dev         *Device
	independent bool
	closed      bool
	queue       *queue
}

// queue is a Stream in one connection. Its numbers are readings of that connection's clock.
type queue struct {
	stream *Stream
	conn   *connection
	handle driver.Stream
	marker driver.Event // orders another stream after this one

	last     uint64 // the latest operation queued here
	finished uint64 // all that was queued here up to this has finished
	// How far this stream has waited for the default stream, and that for this.
	followed, preceded uint64
}

// DefaultStream is the stream that is used where none is named.
func (d *Device) DefaultStream() *Stream { return d.main }

// NewStream makes a stream.
func (d *Device) NewStream() (*Stream, error) { return d.newStream(false) }

// NewIndependentStream makes a stream that is not ordered with the default
// stream, as hipStreamNonBlocking does.
func (d *Device) NewIndependentStream() (*Stream, error) { return d.newStream(true) }

func (d *Device) newStream(independent bool) (*Stream, error) {
	s := &Stream{dev: d, independent: independent}
	err := d.locked(context.Background(), nil, func(c *connection) error {
		_, err := s.queueOn(c)
		return err
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Wait returns once all work queued on any stream has finished. On an isolated
// device, the end of ctx stops that work.
func (d *Device) Wait(ctx context.Context) error {
	c, err := d.acquire(ctx)
	if err != nil {
		return err
	}
	defer d.mu.Unlock()
	defer clear(d.lost) // this caller hears of every stream's loss
	for _, lostWith := range d.lost {
		return lostWith.reset("queued work")
	}
	if err := d.drain(ctx, c); err != nil {
		return d.explain(ctx, c, nil, err)
	}
	return nil
}

// drain waits for every stream.
func (d *Device) drain(ctx context.Context, c *connection) error {
	var few [8]*queue
	for _, q := range append(few[:0], c.busy...) {
		if q.last <= q.finished {
			continue // another goroutine has waited for it, and may have closed it
		}
		if err := q.wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Wait returns once all work queued on s has finished.
func (s *Stream) Wait(ctx context.Context) error {
	return s.inspect(ctx, func(q *queue) error { return q.wait(ctx) })
}

// Done reports whether all work queued on s has finished.
func (s *Stream) Done(ctx context.Context) (done bool, err error) {
	err = s.inspect(ctx, func(q *queue) error {
		upTo := q.conn.clock
		err := s.dev.unlocked(func() (err error) {
			done, err = q.conn.Done(ctx, q.handle)
			return err
		})
		if done {
			q.finish(upTo)
		}
		return err
	})
	return done, err
}

// inspect calls look on the queue of s, unless its work was lost.
func (s *Stream) inspect(ctx context.Context, look func(*queue) error) error {
	return s.dev.locked(ctx, s, func(c *connection) error {
		if lostWith := s.dev.lost[s]; lostWith != nil {
			delete(s.dev.lost, s)
			return lostWith.reset("the work on this stream")
		}
		q, err := s.ordered(c)
		if err != nil {
			return err
		}
		return look(q)
	})
}

// Close waits for the stream's work and releases it. A second Close does nothing.
func (s *Stream) Close(ctx context.Context) error {
	if s == s.dev.main {
		return driver.Errorf(driver.InvalidHandle, "the default stream cannot be closed")
	}
	return s.dev.locked(ctx, s, func(c *connection) error {
		q := s.queue
		wasOpen := !s.closed
		s.closed = true
		delete(s.dev.lost, s)
		if !wasOpen || q.conn != c {
			return nil
		}
		if err := q.wait(ctx); err != nil {
			return err
		}
		if q.marker != 0 {
			if err := c.DestroyEvent(q.marker); err != nil {
				return err
			}
		}
		return c.DestroyStream(q.handle)
	})
}

// stream resolves a caller's choice of stream.
func (d *Device) stream(s *Stream) (*Stream, error) {
	switch {
	case s == nil:
		return d.main, nil
	case s.dev != d:
		return nil, driver.Errorf(driver.InvalidHandle, "the stream belongs to another device")
	}
	return s, nil
}

// queueOn returns the queue of s in c, which it makes on first use.
func (s *Stream) queueOn(c *connection) (*queue, error) {
	if s.closed {
		return nil, driver.Errorf(driver.InvalidHandle, "the stream is closed")
	}
	if s.queue == nil || s.queue.conn != c {
		handle, err := c.NewStream()
		if err != nil {
			return nil, err
		}
		s.queue = &queue{stream: s, conn: c, handle: handle}
	}
	return s.queue, nil
}

// ordered returns the queue of s, held behind whatever the default stream's rule demands.
func (s *Stream) ordered(c *connection) (*queue, error) {
	q, err := s.queueOn(c)
	if err != nil || s.independent {
		return q, err
	}
	for _, other := range c.busy {
		var seen *uint64
		switch {
		case other == q || other.stream.independent:
			continue
		case s == s.dev.main:
			seen = &other.preceded
		case other.stream == s.dev.main:
			seen = &q.followed
		default:
			continue
		}
		if *seen < other.last {
			*seen = other.last
			if err := q.follow(other); err != nil {
				return nil, err
			}
		}
	}
	return q, nil
}

func (q *queue) follow(other *queue) (err error) {
	if other.marker == 0 {
		if other.marker, err = q.conn.NewEvent(); err != nil {
			return err
		}
	}
	if err := q.conn.Record(other.marker, other.handle); err != nil {
		return err
	}
	return q.conn.After(q.handle, other.marker)
}

// enqueue returns the queue of s, ready for one more operation.
func (s *Stream) enqueue(c *connection) (*queue, error) {
	q, err := s.ordered(c)
	if err == nil {
		q.touch()
	}
	return q, err
}

// touch notes that an operation has been queued.
func (q *queue) touch() {
	c := q.conn
	if q.last <= q.finished {
		q.finished = c.clock
		c.busy = append(c.busy, q)
	}
	c.clock++
	q.last = c.clock
}

func (q *queue) wait(ctx context.Context) error {
	return q.finishing(func() error { return q.conn.Wait(ctx, q.handle) })
}

// finishing runs a driver call that returns only once earlier work on q has finished.
func (q *queue) finishing(call func() error) error {
	upTo := q.conn.clock
	if err := q.stream.dev.unlocked(call); err != nil {
		return err
	}
	q.finish(upTo)
	return nil
}

// finish notes that all that was queued on q up to that reading of the clock has finished.
func (q *queue) finish(upTo uint64) {
	c, d := q.conn, q.stream.dev
	q.finished = max(q.finished, upTo)
	c.busy = slices.DeleteFunc(c.busy, func(q *queue) bool { return q.last <= q.finished })
	for _, k := range c.suspects {
		k.module.ran = true
		if len(c.busy) == 0 {
			k.suspectIn = nil
		}
	}
	if len(c.busy) == 0 {
		c.suspects = c.suspects[:0]
	}
	if d.options.Restart && !d.options.NoSpare {
		d.startSpare()
	}
}
