package cpu

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/hiploader/hiploader/hip/driver"
)

// maxQueued bounds a queue's memory. As on a GPU, a caller that gets this far
// ahead of the device has to wait.
const maxQueued = 1 << 17

// queue runs the work of one stream in order. A goroutine drains it, and lives
// only while there is work.
type queue struct {
	device *scheduler

	mu      sync.Mutex
	pending []work
	args    []byte // holds the Args of pending launches
	busy    bool   // some goroutine is running work
	queued  ticket
	waiters map[chan struct{}]ticket

	done   atomic.Uint64 // the last ticket that has finished
	wakeAt atomic.Uint64 // the earliest ticket that a waiter needs
}

// ticket is the sequence number of a piece of queued work, from 1.
type ticket = uint64

// work is one entry of the queue: an action if that is set, and otherwise a launch.
type work struct {
	launch driver.Launch
	action func()
}

const nobodyWaits = ^ticket(0)

func newQueue(device *scheduler) *queue {
	q := &queue{device: device, waiters: map[chan struct{}]ticket{}}
	q.wakeAt.Store(nobodyWaits)
	return q
}

// idle reports whether work can be done at once, with nothing to come before it.
func (q *queue) idle() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return !q.busy && q.device.err() == nil
}

// last is the ticket of the latest work.
func (q *queue) last() ticket {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.queued
}

func (q *queue) add(w work) (ticket, error) {
	q.mu.Lock()
	if err := q.device.err(); err != nil {
		q.mu.Unlock()
		return 0, err
	}
	start := len(q.args)
	q.args = append(q.args, w.launch.Args...)
	w.launch.Args = q.args[start:]
	q.pending = append(q.pending, w)
	q.queued++
	added := q.queued
	if q.markBusy() {
		go q.drain()
	}
	q.mu.Unlock()
	if added > maxQueued {
		return added, q.await(context.Background(), added-maxQueued)
	}
	return added, nil
}

// do runs a short action at once if it can, and otherwise queues it.
func (q *queue) do(action func()) (ticket, error) {
	if !q.idle() {
		return q.add(work{action: action})
	}
	action()
	return 0, nil
}

// launchAll runs the launches on the calling goroutine, unless work is ahead of them.
func (q *queue) launchAll(launches []driver.Launch, running func()) {
	q.mu.Lock()
	wasIdle := q.markBusy()
	if wasIdle {
		q.queued++ // another goroutine may wait for the stream meanwhile
	}
	q.mu.Unlock()
	if !wasIdle {
		for _, l := range launches {
			_, _ = q.add(work{launch: l}) // fails only with the device
		}
		return
	}
	running()
	q.device.run(launches...)
	q.finish()
	if !q.markIdle() {
		go q.drain()
	}
}

func (q *queue) drain() {
	var batch []work
	var args []byte
	for !q.markIdle() {
		q.mu.Lock()
		batch, q.pending = q.pending, batch[:0]
		args, q.args = q.args, args[:0]
		q.mu.Unlock()
		for i := 0; i < len(batch) && q.device.err() == nil; i++ {
			if w := &batch[i]; w.action != nil {
				w.action()
			} else {
				q.device.run(w.launch)
			}
			q.finish()
		}
		clear(batch)
	}
}

// finish counts one piece of work as done.
func (q *queue) finish() {
	if q.device.err() == nil && q.done.Add(1) >= q.wakeAt.Load() {
		q.wake(q.done.Load())
	}
}

// markBusy reports whether the queue was idle, and so its caller is the one to run work. It needs mu.
func (q *queue) markBusy() bool {
	if q.busy {
		return false
	}
	q.busy = true
	q.device.busyQueues.Add(1)
	return true
}

// markIdle is called by the goroutine that runs work. It reports false, and leaves
// the queue busy, if more work is pending.
func (q *queue) markIdle() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.pending) > 0 {
		return false
	}
	q.busy = false
	q.device.queueIdle()
	return true
}

func (q *queue) wake(reached ticket) {
	q.mu.Lock()
	defer q.mu.Unlock()
	earliest := nobodyWaits
	for waiter, wanted := range q.waiters {
		if wanted <= reached {
			close(waiter)
			delete(q.waiters, waiter)
		} else {
			earliest = min(earliest, wanted)
		}
	}
	q.wakeAt.Store(earliest)
}

func (q *queue) reached(t ticket) (bool, error) {
	done := q.done.Load() >= t
	if err := q.device.err(); err != nil {
		return false, err
	}
	return done, nil
}

func (q *queue) await(ctx context.Context, t ticket) error {
	if done, err := q.reached(t); done || err != nil {
		return err
	}
	woken := make(chan struct{})
	q.mu.Lock()
	q.waiters[woken] = t
	q.wakeAt.Store(min(q.wakeAt.Load(), t))
	q.mu.Unlock()
	defer func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		delete(q.waiters, woken)
	}()
	if done, err := q.reached(t); done || err != nil {
		return err
	}
	select {
	case <-woken:
	case <-q.device.failed:
	case <-ctx.Done():
		return ctx.Err()
	}
	return q.device.err()
}
