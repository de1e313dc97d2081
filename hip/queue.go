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
	calls  holds
	index  int // in conn.busy, while it is busy

	last     uint64 // the latest operation queued here
	launched uint64 // the latest launch
	held     uint64 // the latest time that it was put behind another stream
	finished uint64 // all that was queued here up to this has finished
	// How this stream last waited for the default stream, and that for this.
	followed, preceded link
}

// link says that from one reading of the clock on, a stream is behind another's work up to an earlier one.
type link struct{ from, upTo uint64 }

func (q *queue) busy() bool { return q.last > q.finished }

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

func (s *Stream) orderedWith(other *Stream) bool {
	return (s == s.dev.main) != (other == s.dev.main) && !s.independent && !other.independent
}

// ahead yields the busy queues that the default stream's rule puts before q, each with q's link to it.
func (q *queue) ahead(yield func(*queue, *link) bool) {
	s, main := q.stream, q.stream.dev.main
	if s != main {
		if other := main.queue; other != nil && other.conn == q.conn && other.busy() && s.orderedWith(main) {
			yield(other, &q.followed)
		}
		return
	}
	// Backwards, so that the caller may find a queue finished.
	for _, other := range slices.Backward(q.conn.busy) {
		if s.orderedWith(other.stream) && !yield(other, &other.preceded) {
			return
		}
	}
}

// ordered returns the queue of s, held behind whatever the default stream's rule demands.
func (s *Stream) ordered(c *connection) (*queue, error) {
	q, err := s.queueOn(c)
	if err != nil {
		return nil, err
	}
	onMain := s == s.dev.main
	if onMain && !c.unfollowed {
		return q, nil
	}
	for other, seen := range q.ahead {
		if seen.upTo < other.last {
			if err := q.follow(other); err != nil {
				return nil, err
			}
			c.clock++
			q.held, *seen = c.clock, link{from: c.clock, upTo: other.last}
		}
	}
	c.unfollowed = c.unfollowed && !onMain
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
	if !q.busy() {
		q.finished, q.index = c.clock, len(c.busy)
		c.busy = append(c.busy, q)
	}
	c.clock++
	q.last = c.clock
	c.unfollowed = c.unfollowed || q.stream != q.stream.dev.main
}

// blocking runs a driver call on q without mu.
func (q *queue) blocking(call func() error) error {
	q.calls.take()
	defer q.calls.drop()
	return q.stream.dev.unlocked(call)
}

func (q *queue) wait(ctx context.Context) error {
	return q.finishing(func() error { return q.conn.Wait(ctx, q.handle) })
}

// finishing runs a driver call that returns only once earlier work on q has finished.
func (q *queue) finishing(call func() error) error {
	upTo := q.conn.clock
	if err := q.blocking(call); err != nil {
		return err
	}
	q.finish(upTo)
	return nil
}

// finish notes that q has been seen to pass that reading of the clock, and so has what it was behind.
func (q *queue) finish(upTo uint64) {
	c, d := q.conn, q.stream.dev
	for other, seen := range q.ahead {
		if seen.from <= upTo {
			other.advance(seen.upTo)
		}
	}
	q.advance(upTo)
	if len(c.busy) == 0 {
		for _, k := range c.suspects {
			k.suspectIn = nil
		}
		clear(c.suspects)
		c.suspects = c.suspects[:0]
	}
	if d.options.Restart && !d.options.NoSpare {
		d.startSpare()
	}
}

func (q *queue) advance(upTo uint64) {
	wasBusy := q.busy()
	if q.finished = max(q.finished, upTo); wasBusy && !q.busy() {
		c, end := q.conn, len(q.conn.busy)-1
		c.busy[q.index], c.busy[end].index = c.busy[end], q.index
		c.busy = c.busy[:end]
	}
}

// close waits for q's work, and for the calls of other goroutines, which may add to it.
func (q *queue) close(ctx context.Context) (err error) {
	for err == nil && (q.busy() || q.calls.count > 0) {
		if q.busy() {
			err = q.wait(ctx)
		} else {
			err = q.stream.dev.outlast(ctx, &q.calls)
		}
	}
	if err == nil && q.marker != 0 {
		err = q.conn.DestroyEvent(q.marker)
	}
	if err != nil {
		return err
	}
	return q.conn.DestroyStream(q.handle)
}
