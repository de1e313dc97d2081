package cpu

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/hiploader/hiploader/hip/driver"
)

// maxQueued bounds the queue's memory. As on a GPU, a caller that gets this far
// ahead of the device has to wait.
const maxQueued = 1 << 17

// queue runs the work of all streams in the order that it came. A goroutine
// drains it, and lives only while there is work.
type queue struct {
	runLaunch func(*driver.Launch) error
	copying   sync.RWMutex // read-locked by a copy on its caller's goroutine, so that Close waits for it

	mu      sync.Mutex
	pending []work
	args    []byte // holds the Args of pending launches
	busy    bool   // some goroutine is running work
	queued  ticket
	streams map[driver.Stream]ticket // the latest work queued on each
	events  map[driver.Event]*record
	handles uint64
	waiters map[chan struct{}]ticket
	unused  []func() error // releases that wait for an abandoned kernel; see whenUnused

	done    atomic.Uint64 // the last ticket that has finished
	wakeAt  atomic.Uint64 // the earliest ticket that a waiter needs
	failure atomic.Pointer[error]
}

// ticket is the sequence number of a piece of queued work, from 1.
type ticket = uint64

// work is one entry of the queue: an action if that is set, and otherwise a launch.
type work struct {
	launch driver.Launch
	action func()
}

const nobodyWaits = ^ticket(0)

func (q *queue) init(runLaunch func(*driver.Launch) error) {
	q.runLaunch = runLaunch
	q.streams = map[driver.Stream]ticket{}
	q.events = map[driver.Event]*record{}
	q.waiters = map[chan struct{}]ticket{}
	q.wakeAt.Store(nobodyWaits)
}

// err is why the device no longer works, or nil.
func (q *queue) err() error {
	if failure := q.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

func (q *queue) fail(err error) {
	q.failure.CompareAndSwap(nil, &err)
	q.wake(nobodyWaits)
}

// idle reports whether work can be done at once, with nothing to come before it.
func (q *queue) idle() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return !q.busy && q.err() == nil
}

func (q *queue) add(s driver.Stream, w work) (ticket, error) {
	q.mu.Lock()
	if err := q.err(); err != nil {
		q.mu.Unlock()
		return 0, err
	}
	start := len(q.args)
	q.args = append(q.args, w.launch.Args...)
	w.launch.Args = q.args[start:]
	q.pending = append(q.pending, w)
	q.queued++
	added := q.queued
	q.streams[s] = added
	if !q.busy {
		q.busy = true
		go q.drain()
	}
	q.mu.Unlock()
	if added > maxQueued {
		return added, q.await(context.Background(), added-maxQueued)
	}
	return added, nil
}

// later queues an action.
func (q *queue) later(s driver.Stream, action func()) error {
	_, err := q.add(s, work{action: action})
	return err
}

func (q *queue) Launch(l *driver.Launch) error {
	_, err := q.add(l.Stream, work{launch: *l})
	return err
}

func (q *queue) LaunchAll(launches []driver.Launch) error {
	q.mu.Lock()
	wasBusy := q.busy
	q.busy = true
	q.mu.Unlock()
	for i := 0; i < len(launches) && q.err() == nil; i++ {
		if wasBusy {
			_ = q.Launch(&launches[i]) // fails only as q.err does
		} else {
			q.launchNow(&launches[i])
		}
	}
	if !wasBusy && !q.markIdle() {
		go q.drain()
	}
	return q.err()
}

func (q *queue) launchNow(l *driver.Launch) {
	if err := q.runLaunch(l); err != nil {
		q.fail(err)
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
		for i := 0; i < len(batch) && q.err() == nil; i++ {
			if w := &batch[i]; w.action != nil {
				w.action()
			} else {
				q.launchNow(&w.launch)
			}
			if q.err() == nil && q.done.Add(1) >= q.wakeAt.Load() {
				q.wake(q.done.Load())
			}
		}
		clear(batch)
	}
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
	for _, release := range q.unused {
		_ = release() // its caller has returned: there is nobody to tell
	}
	q.unused = nil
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
	if err := q.err(); err != nil {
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
		return q.err()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// whenUnused calls release at once, or, if a kernel is still running on a device
// that has failed, when that kernel ends. Taking its memory or code away any
// sooner would crash the process.
func (q *queue) whenUnused(release func() error) error {
	q.mu.Lock()
	abandoned := q.busy && q.err() != nil
	if abandoned {
		q.unused = append(q.unused, release)
	}
	q.mu.Unlock()
	if abandoned {
		return nil
	}
	return release()
}
