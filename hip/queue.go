package hip

import (
	"context"
	"slices"

	"github.com/hiploader/hiploader/hip/driver"
)

// queue is the state of a Stream in one connection. It tracks which work has finished, and implements the
// default stream's rule, since a driver's streams are not ordered with one another. Its times are values
// of connection.clock.
type queue struct {
	stream    *Stream
	conn      *connection
	handle    driver.Stream
	marker    driver.Event // orders another stream after this one
	calls     refCount
	index     int // in conn.busy, while it is busy
	destroyed bool

	last           uint64 // the latest operation queued here
	launched       uint64 // the latest launch
	lastDependency uint64 // the latest time that it was made to wait for another stream
	finished       uint64 // all work queued here up to this time has finished
	// This stream's latest dependency on the default stream, and the default stream's on this one.
	onDefault, ofDefault dependency
}

// dependency says that a stream's work from time from on waits for another stream's work up to time upTo.
type dependency struct{ from, upTo uint64 }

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
	return (s == s.dev.defaultStream) != (other == s.dev.defaultStream) && !s.independent && !other.independent
}

// predecessors yields the busy queues that the default stream's rule puts before q, each with q's
// dependency on it.
func (q *queue) predecessors(yield func(*queue, *dependency) bool) {
	s, defaultStream := q.stream, q.stream.dev.defaultStream
	if s != defaultStream {
		if other := defaultStream.queue; other != nil && other.conn == q.conn && other.busy() && s.orderedWith(defaultStream) {
			yield(other, &q.onDefault)
		}
		return
	}
	// Go backwards, because the caller may remove a finished queue from the list.
	for _, other := range slices.Backward(q.conn.busy) {
		if s.orderedWith(other.stream) && !yield(other, &other.ofDefault) {
			return
		}
	}
}

// ordered returns the queue of s, after making it wait for whatever the default stream's rule demands.
func (s *Stream) ordered(c *connection) (*queue, error) {
	q, err := s.queueOn(c)
	if err != nil {
		return nil, err
	}
	onDefault := s == s.dev.defaultStream
	if onDefault && !c.otherStreamsAhead {
		return q, nil
	}
	for other, seen := range q.predecessors {
		if seen.upTo < other.last {
			if err := q.waitFor(other); err != nil {
				return nil, err
			}
			c.clock++
			q.lastDependency, *seen = c.clock, dependency{from: c.clock, upTo: other.last}
		}
	}
	c.otherStreamsAhead = c.otherStreamsAhead && !onDefault
	return q, nil
}

func (q *queue) waitFor(other *queue) (err error) {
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
		q.noteQueued()
	}
	return q, err
}

// noteQueued notes that an operation has been queued.
func (q *queue) noteQueued() {
	c := q.conn
	if !q.busy() {
		q.finished, q.index = c.clock, len(c.busy)
		c.busy = append(c.busy, q)
	}
	c.clock++
	q.last = c.clock
	c.otherStreamsAhead = c.otherStreamsAhead || q.stream != q.stream.dev.defaultStream
}

// blocking runs a driver call on q without mu.
func (q *queue) blocking(call func() error) error {
	q.calls.retain()
	defer q.calls.release()
	return q.stream.dev.unlocked(call)
}

func (q *queue) wait(ctx context.Context) error {
	return q.synchronizing(func() error { return q.conn.Wait(ctx, q.handle) })
}

// waitForTurn waits for the work that an operation queued now would have to wait for.
func (q *queue) waitForTurn(ctx context.Context) error {
	if d := q.stream.dev; d.info.Backend == CPU { // whose streams share one queue
		q.calls.retain()
		defer q.calls.release()
		return d.drain(ctx, q.conn)
	}
	return q.wait(ctx)
}

// synchronizing runs a driver call that returns only once earlier work on q has finished.
func (q *queue) synchronizing(call func() error) error {
	upTo := q.conn.clock
	if err := q.blocking(call); err != nil {
		return err
	}
	q.markFinished(upTo)
	return nil
}

// markFinished notes that the work on q up to that time has finished, and so has the work that it waited
// for.
func (q *queue) markFinished(upTo uint64) {
	c, d := q.conn, q.stream.dev
	for other, seen := range q.predecessors {
		if seen.from <= upTo {
			other.advance(seen.upTo)
		}
	}
	q.advance(upTo)
	if len(c.busy) == 0 {
		for _, k := range c.recentKernels {
			k.recentIn = nil
		}
		clear(c.recentKernels)
		c.recentKernels = c.recentKernels[:0]
	}
	if d.options.Restart && !d.options.NoSpare && !d.info.Exclusive {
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
			err = q.stream.dev.awaitZero(ctx, &q.calls)
		}
	}
	if err != nil || q.destroyed {
		return err
	}
	if q.destroyed = true; q.marker != 0 {
		if err := q.conn.DestroyEvent(q.marker); err != nil {
			return err
		}
	}
	return q.conn.DestroyStream(q.handle)
}
