package hip

import (
	"context"
	"slices"

	"github.com/hiploader/hiploader/hip/driver"
)

// queue is a Stream in one connection. Its numbers are readings of that connection's clock.
type queue struct {
	stream *Stream
	conn   *connection
	handle driver.Stream
	marker driver.Event // orders another stream after this one

	last     uint64 // the latest operation queued here
	launched uint64 // the latest launch
	finished uint64 // all that was queued here up to this has finished
	// How far this stream has waited for the default stream, and that for this.
	followed, preceded uint64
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
	if err != nil {
		return nil, err
	}
	for _, other := range c.busy {
		if !s.orderedWith(other.stream) {
			continue
		}
		seen := &q.followed
		if s == s.dev.main {
			seen = &other.preceded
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

func (s *Stream) orderedWith(other *Stream) bool {
	return (s == s.dev.main) != (other == s.dev.main) && !s.independent && !other.independent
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
