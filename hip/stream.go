package hip

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/hiploader/hiploader/hip/driver"
)

// Stream is a queue of work that runs in order. Work on different streams may overlap. Wherever a stream
// is asked for, nil means the default stream. As in HIP, work on the default stream waits for all earlier
// work on other streams, and their later work waits for it.
type Stream struct {
	dev         *Device
	independent bool
	closed      bool
	queue       *queue
	// faultIn is the connection that a launch on this stream has ended, in checked mode.
	// The first call on this stream that the reset makes fail gets that fault.
	faultIn *connection
}

// DefaultStream is the stream that is used where none is named.
func (d *Device) DefaultStream() *Stream { return d.defaultStream }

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

// Wait returns once all work queued on any stream has finished. On an isolated device, the deadline of ctx
// stops that work. Cancelling ctx ends only the wait.
func (d *Device) Wait(ctx context.Context) error { return d.bounded(ctx, d.wait) }

func (d *Device) wait(ctx context.Context) error {
	c, err := d.acquire(ctx)
	if err != nil {
		return err
	}
	defer d.mu.Unlock()
	if err = d.drain(ctx, c); err != nil {
		err = d.explain(ctx, c, d.defaultStream, err)
	} else if caught := c.takeCaught(nil); caught != nil {
		return caught
	}
	if errors.Is(err, context.Canceled) {
		return err
	}
	for s, lost := range d.lost {
		if own := s.unreportedFault(); own != nil && (err == nil || errors.Is(err, ErrReset)) {
			own.reported, err = true, own.fault
		} else if err == nil && !lost.reportedIndirectly {
			err = lost.with.resetError("queued work")
		}
		d.lost[s] = lostWork{with: lost.with, reportedIndirectly: true}
	}
	delete(d.lost, d.defaultStream)
	d.defaultStream.faultIn = d.defaultStream.unreportedFault()
	return err
}

// drain waits for every stream.
func (d *Device) drain(ctx context.Context, c *connection) error {
	var few [8]*queue
	busy := append(few[:0], c.busy...)
	if d.options.Checked { // on the CPU device, work that nothing orders then runs in the unlucky order
		slices.SortFunc(busy, func(a, b *queue) int { return cmp.Compare(b.last, a.last) })
	}
	for _, q := range busy {
		if !q.busy() {
			continue // another goroutine has waited for it, and may have closed it
		}
		if err := q.wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Wait returns once all work queued on s has finished.
func (s *Stream) Wait(ctx context.Context) error { return s.dev.bounded(ctx, s.wait) }

func (s *Stream) wait(ctx context.Context) error {
	return s.inspect(ctx, func(q *queue) error { return q.wait(ctx) })
}

// Done reports whether all work queued on s has finished.
func (s *Stream) Done(ctx context.Context) (done bool, err error) {
	err = s.inspect(ctx, func(q *queue) error {
		if done = q.finished >= max(q.last, q.lastDependency); done {
			return nil // a busy driver may say "not yet" of anything
		}
		upTo := q.conn.clock
		err := q.blocking(func() (err error) {
			done, err = q.conn.Done(ctx, q.handle)
			return err
		})
		if done = done && err == nil; done {
			q.markFinished(upTo)
		}
		return err
	})
	return done && err == nil, err
}

// inspect calls look on the queue of s, unless its work was lost.
func (s *Stream) inspect(ctx context.Context, look func(*queue) error) error {
	return s.dev.locked(ctx, s, func(c *connection) error {
		if err := s.takeLostWork(); err != nil {
			return err
		}
		// Only the default stream covers others. The rest do not wait for what it was given after their work.
		queueOf := s.queueOn
		if s == s.dev.defaultStream {
			queueOf = s.ordered
		}
		q, err := queueOf(c)
		if err != nil {
			return err
		}
		if err := look(q); err != nil {
			return err
		}
		return c.takeCaught(q)
	})
}

// Close waits for the stream's work and releases it. If ctx is cancelled first, call Close again.
// Otherwise a second Close does nothing.
func (s *Stream) Close(ctx context.Context) error {
	if s == s.dev.defaultStream {
		return driver.Errorf(driver.InvalidHandle, "the default stream cannot be closed")
	}
	return s.dev.locked(ctx, s, func(c *connection) error {
		s.closed = true
		if s.queue.conn == c {
			if err := s.queue.close(ctx); err != nil {
				return err
			}
			if caught := c.takeCaught(s.queue); caught != nil {
				return caught
			}
		}
		lost, wasLost := s.dev.lost[s]
		delete(s.dev.lost, s)
		if wasLost && (!lost.reportedIndirectly || s.unreportedFault() != nil) {
			return lost.with.resetError("the work on this stream")
		}
		return nil
	})
}

// stream resolves a caller's choice of stream.
func (d *Device) stream(s *Stream) (*Stream, error) {
	switch {
	case s == nil:
		return d.defaultStream, nil
	case s.dev != d:
		return nil, driver.Errorf(driver.InvalidHandle, "the stream belongs to another device")
	}
	return s, nil
}
