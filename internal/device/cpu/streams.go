package cpu

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

// record is one recording of an event.
type record struct {
	ticket ticket
	time   time.Time // once the ticket is done
}

func (q *queue) newHandle() uint64 {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.handles++
	return q.handles
}

func (q *queue) NewStream() (driver.Stream, error) { return driver.Stream(q.newHandle()), q.err() }

func (q *queue) DestroyStream(s driver.Stream) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.streams, s)
	return nil
}

func (q *queue) last(s driver.Stream) ticket {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.streams[s]
}

func (q *queue) Wait(ctx context.Context, s driver.Stream) error { return q.await(ctx, q.last(s)) }

func (q *queue) Done(_ context.Context, s driver.Stream) (bool, error) { return q.reached(q.last(s)) }

func (q *queue) Signal(s driver.Stream, flag driver.Ptr, value uint32) error {
	word := dl.Pointer[atomic.Uint32](uintptr(flag))
	if !q.idle() {
		return q.later(s, func() { word.Store(value) })
	}
	word.Store(value)
	return nil
}

func (q *queue) NewEvent() (driver.Event, error) { return driver.Event(q.newHandle()), q.err() }

func (q *queue) DestroyEvent(e driver.Event) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.events, e)
	return nil
}

func (q *queue) Record(e driver.Event, s driver.Stream) (err error) {
	r := new(record)
	if q.idle() {
		r.time = time.Now()
	} else {
		r.ticket, err = q.add(s, work{action: func() { r.time = time.Now() }})
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.events[e] = r
	return err
}

func (q *queue) recorded(e driver.Event) *record {
	q.mu.Lock()
	defer q.mu.Unlock()
	if r := q.events[e]; r != nil {
		return r
	}
	return new(record)
}

// After only makes later waits for s cover e. The queue already runs all work in order.
func (q *queue) After(s driver.Stream, e driver.Event) error {
	r := q.recorded(e)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.streams[s] = max(q.streams[s], r.ticket)
	return q.err()
}

func (q *queue) WaitEvent(ctx context.Context, e driver.Event) error {
	return q.await(ctx, q.recorded(e).ticket)
}

func (q *queue) EventDone(_ context.Context, e driver.Event) (bool, error) {
	return q.reached(q.recorded(e).ticket)
}

func (q *queue) Elapsed(ctx context.Context, start, end driver.Event) (time.Duration, error) {
	from, to := q.recorded(start), q.recorded(end)
	if err := q.await(ctx, max(from.ticket, to.ticket)); err != nil {
		return 0, err
	}
	return to.time.Sub(from.time), nil
}
