package checked

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hiploader/hiploader/hip/driver"
)

// maxBacklog is how many operations may be queued before callers are told to wait.
const maxBacklog = 1 << 20

// stopGrace is how long Close waits for the running operation before it interrupts the device.
const stopGrace = 50 * time.Millisecond

var errClosed = errors.New("the device was closed")

type operation func(context.Context) error

// step is an entry of a queue: an operation, or else a function that touches nothing of the device's.
type step struct {
	op      operation
	outside func()
}

// noStream has the queue of the operations that name no stream.
const noStream driver.Stream = 0

// worker runs operations one at a time, off their callers' goroutines. Each launch must wait for the one
// before it, but Launch has no context and must not block: its caller has to reach the wait whose deadline
// stops a kernel that hangs.
type worker struct {
	lifetime    context.Context
	cancel      context.CancelFunc
	stopped     chan struct{}      // closed at the first fault
	interrupter driver.Interrupter // may be nil
	blame       func(driver.Fault) *driver.Fault
	perStream   bool // otherwise there is one queue

	turn sync.Mutex // held by the operation that is running

	mu     sync.Mutex
	queues map[driver.Stream][]step // none is empty, and each has a goroutine that runs its first step
	queued int
	fault  *driver.Fault
}

func newWorker(interrupter driver.Interrupter, blame func(driver.Fault) *driver.Fault, perStream bool) *worker {
	w := &worker{stopped: make(chan struct{}), interrupter: interrupter, blame: blame, perStream: perStream, queues: map[driver.Stream][]step{}}
	w.lifetime, w.cancel = context.WithCancel(context.Background())
	return w
}

func (w *worker) stop() {
	w.cancel()
	if w.interrupter != nil { // the running operation may be stuck in a call that has no context
		defer time.AfterFunc(stopGrace, func() { w.interrupter.Interrupt(errClosed) }).Stop()
	}
	w.turn.Lock()
	defer w.turn.Unlock()
	w.fail(&driver.Fault{Kind: driver.DeviceError, Message: errClosed.Error()})
}

// fail needs the turn, so that no operation is using its caller's memory.
func (w *worker) fail(fault *driver.Fault) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.fault == nil {
		w.fault = fault
		close(w.stopped)
	}
}

// err is the fault that has ended the device, or nil.
func (w *worker) err() error {
	select {
	case <-w.stopped:
		return w.fault
	default:
		return nil
	}
}

// drain leaves the queue as it is after a fault.
func (w *worker) drain(s driver.Stream, next step) {
	for more := true; more && w.run(next); {
		next, more = w.pop(s)
	}
}

func (w *worker) run(next step) (ok bool) {
	if next.op == nil {
		if w.err() == nil {
			next.outside()
		}
		return w.err() == nil
	}
	w.turn.Lock()
	defer w.turn.Unlock()
	if w.err() != nil || w.lifetime.Err() != nil {
		return false
	}
	err := next.op(w.lifetime)
	if err != nil {
		w.fail(w.blame(*driver.AsFault(err)))
	}
	return err == nil
}

func (w *worker) pop(s driver.Stream) (next step, more bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.queued--
	queue := w.queues[s]
	queue[0], w.queues[s] = step{}, queue[1:]
	if len(queue) == 1 {
		delete(w.queues, s)
		return step{}, false
	}
	return queue[1], true
}

func (w *worker) push(s driver.Stream, next step) error {
	if !w.perStream {
		s = noStream
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.fault != nil {
		return w.fault
	}
	w.queued++
	if w.queues[s] = append(w.queues[s], next); len(w.queues[s]) == 1 {
		go w.drain(s, next)
	}
	return nil
}

// enqueue queues op and returns. An error from op becomes a fault, since no caller is left to receive it.
func (w *worker) enqueue(s driver.Stream, op operation) error { return w.push(s, step{op: op}) }

// await returns once reached is closed. The deadline of ctx interrupts the device.
func (w *worker) await(ctx context.Context, reached <-chan struct{}) error {
	for ended := ctx.Done(); ; ended = nil {
		select {
		case <-reached:
			return w.err()
		case <-w.stopped:
			return w.fault
		case <-ended:
		}
		if !w.interrupt(ctx) {
			return ctx.Err()
		}
	}
}

// interrupt reports whether ctx has reached its deadline, and the device's work has been stopped for that.
func (w *worker) interrupt(ctx context.Context) bool {
	overdue := w.interrupter != nil && errors.Is(ctx.Err(), context.DeadlineExceeded)
	if overdue {
		w.interrupter.Interrupt(ctx.Err())
	}
	return overdue
}

// call queues op and waits for its result.
func (w *worker) call(ctx context.Context, s driver.Stream, op operation) error {
	var claimed atomic.Bool // by the worker to run it, or by the caller to give up
	result := make(chan error, 1)
	err := w.enqueue(s, func(lifetime context.Context) error {
		if claimed.Swap(true) {
			return nil
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(lifetime, cancel)()
		err := op(ctx)
		if _, isFault := errors.AsType[*driver.Fault](err); isFault {
			return err
		}
		result <- err
		return nil
	})
	if err != nil {
		return err
	}
	for ended := ctx.Done(); ; ended = nil {
		select {
		case err := <-result:
			return err
		case <-w.stopped:
			return w.fault
		case <-ended:
		}
		// If op has begun, it sees ctx too, and has to finish with the caller's memory.
		if !w.interrupt(ctx) && !claimed.Swap(true) {
			return ctx.Err()
		}
	}
}

func (w *worker) Backlogged() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.fault == nil && w.queued >= maxBacklog
}

// busy reports whether a step queued on s now would wait.
func (w *worker) busy(s driver.Stream) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.queues[s]) > 0
}

func (w *worker) busyStreams() (streams []driver.Stream) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for s := range w.queues {
		if s != noStream {
			streams = append(streams, s)
		}
	}
	return streams
}
