package checked

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hiploader/hiploader/hip/driver"
)

// stopGrace is how long Close waits for the running operation before it interrupts the device.
const stopGrace = 50 * time.Millisecond

var errClosed = errors.New("the device was closed")

type operation func(context.Context) error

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

	mu sync.Mutex
	queues
	fault *driver.Fault
}

func newWorker(interrupter driver.Interrupter, blame func(driver.Fault) *driver.Fault, perStream bool) *worker {
	w := &worker{stopped: make(chan struct{}), interrupter: interrupter, blame: blame, perStream: perStream}
	w.byStream = map[driver.Stream]*queue{}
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

// enqueue queues op and returns. An error from op becomes a fault, since no caller is left to receive it.
func (w *worker) enqueue(s driver.Stream, op operation) error {
	_, err := w.push(s, step{op: op})
	return err
}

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
	w.demand(position{s, everything})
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
