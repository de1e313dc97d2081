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

// worker runs operations one at a time on its own goroutine. Each launch must wait for the one before it,
// but Launch has no context and must not block: its caller has to reach the wait whose deadline stops a
// kernel that hangs.
type worker struct {
	lifetime    context.Context
	end         context.CancelFunc
	stopped     chan struct{}
	interrupter driver.Interrupter // may be nil
	blame       func(driver.Fault) *driver.Fault

	mu      sync.Mutex
	changed sync.Cond
	queue   []operation // the first is running
	fault   *driver.Fault
}

func startWorker(interrupter driver.Interrupter, blame func(driver.Fault) *driver.Fault) *worker {
	w := &worker{stopped: make(chan struct{}), interrupter: interrupter, blame: blame}
	w.lifetime, w.end = context.WithCancel(context.Background())
	w.changed.L = &w.mu
	go w.run()
	return w
}

func (w *worker) stop() {
	w.mu.Lock()
	w.end()
	w.changed.Signal()
	w.mu.Unlock()
	if w.interrupter != nil { // the worker may be stuck in a call that has no context
		defer time.AfterFunc(stopGrace, func() { w.interrupter.Interrupt(errClosed) }).Stop()
	}
	<-w.stopped
}

func (w *worker) run() {
	defer close(w.stopped)
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.fault == nil {
		switch {
		case w.lifetime.Err() != nil:
			w.fault = &driver.Fault{Kind: driver.DeviceError, Message: errClosed.Error()}
		case len(w.queue) == 0:
			w.changed.Wait()
		default:
			next := w.queue[0]
			w.mu.Unlock()
			err := next(w.lifetime)
			w.mu.Lock()
			w.queue[0], w.queue = nil, w.queue[1:]
			if err != nil {
				w.fault = w.blame(*driver.AsFault(err))
			}
		}
	}
}

// enqueue queues op and returns. An error from op becomes a fault, since no caller is left to receive it.
func (w *worker) enqueue(op operation) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.fault != nil {
		return w.fault
	}
	w.queue = append(w.queue, op)
	w.changed.Signal()
	return nil
}

// call queues op and waits for its result.
func (w *worker) call(ctx context.Context, op operation) error {
	var claimed atomic.Bool // by the worker to run it, or by the caller to give up
	result := make(chan error, 1)
	err := w.enqueue(func(lifetime context.Context) error {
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
		if w.interrupter != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			w.interrupter.Interrupt(ctx.Err())
		} else if !claimed.Swap(true) {
			return ctx.Err()
		}
	}
}

func (w *worker) Backlogged() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.fault == nil && len(w.queue) >= maxBacklog
}

// backlog reports whether an operation queued now would wait, or fail.
func (w *worker) backlog() (bool, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.fault != nil {
		return true, w.fault
	}
	return len(w.queue) > 0, nil
}
