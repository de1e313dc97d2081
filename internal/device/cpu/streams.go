package cpu

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

func (s *scheduler) NewStream() (driver.Stream, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handles++
	s.queues[driver.Stream(s.handles)] = newQueue(s)
	return driver.Stream(s.handles), s.err()
}

func (s *scheduler) DestroyStream(stream driver.Stream) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.queues, stream)
	return nil
}

// queue gives an empty queue for a stream that has been destroyed.
func (s *scheduler) queue(stream driver.Stream) *queue {
	s.mu.Lock()
	defer s.mu.Unlock()
	if q := s.queues[stream]; q != nil {
		return q
	}
	return newQueue(s)
}

func (s *scheduler) Launch(l *driver.Launch) error {
	_, err := s.queue(l.Stream).add(work{launch: *l})
	return err
}

func (s *scheduler) LaunchAll(launches []driver.Launch) error {
	return s.LaunchAllAnnounced(launches, func() {})
}

// LaunchAllAnnounced calls running before it runs the launches on the calling thread, if it does.
// From then on, what other goroutines queue comes after them all.
func (s *scheduler) LaunchAllAnnounced(launches []driver.Launch, running func()) error {
	if len(launches) > 0 {
		s.queue(launches[0].Stream).launchAll(launches, running)
	}
	return s.err()
}

func (s *scheduler) Call(stream driver.Stream, function func()) error {
	_, err := s.queue(stream).add(work{action: function})
	return err
}

func (s *scheduler) Wait(ctx context.Context, stream driver.Stream) error {
	q := s.queue(stream)
	return q.await(ctx, q.last())
}

func (s *scheduler) Done(_ context.Context, stream driver.Stream) (bool, error) {
	q := s.queue(stream)
	return q.reached(q.last())
}

func (s *scheduler) Signal(stream driver.Stream, flag driver.Ptr, value uint32) error {
	word := dl.Pointer[atomic.Uint32](uintptr(flag))
	_, err := s.queue(stream).do(func() { word.Store(value) })
	return err
}

// record is one recording of an event.
type record struct {
	queue  *queue
	ticket ticket
	time   time.Time // set once the ticket is done
}

func (s *scheduler) NewEvent() (driver.Event, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handles++
	return driver.Event(s.handles), s.err()
}

func (s *scheduler) DestroyEvent(e driver.Event) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.events, e)
	return nil
}

func (s *scheduler) Record(e driver.Event, stream driver.Stream) (err error) {
	r := &record{queue: s.queue(stream)}
	r.ticket, err = r.queue.do(func() { r.time = time.Now() })
	s.mu.Lock()
	defer s.mu.Unlock()
	s.events[e] = r
	return err
}

func (s *scheduler) recorded(e driver.Event) *record {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.events[e]; r != nil {
		return r
	}
	return &record{queue: newQueue(s)}
}

func (r *record) await(ctx context.Context) error { return r.queue.await(ctx, r.ticket) }

func (s *scheduler) After(stream driver.Stream, e driver.Event) error {
	r := s.recorded(e)
	if done, err := r.queue.reached(r.ticket); done || err != nil {
		return err
	}
	return s.Call(stream, func() { _ = r.await(context.Background()) }) // fails only with the device
}

func (s *scheduler) WaitEvent(ctx context.Context, e driver.Event) error {
	return s.recorded(e).await(ctx)
}

func (s *scheduler) EventDone(_ context.Context, e driver.Event) (bool, error) {
	r := s.recorded(e)
	return r.queue.reached(r.ticket)
}

func (s *scheduler) Elapsed(ctx context.Context, start, end driver.Event) (time.Duration, error) {
	from, to := s.recorded(start), s.recorded(end)
	if err := cmp.Or(from.await(ctx), to.await(ctx)); err != nil {
		return 0, err
	}
	return to.time.Sub(from.time), nil
}
