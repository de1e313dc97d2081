package checked

import (
	"math"
	"time"

	"github.com/hiploader/hiploader/hip/driver"
)

// maxBacklog is how many operations may be queued before callers are told to wait.
const maxBacklog = 1 << 20

// A lazy worker runs a step only once something waits for it. So work that nothing orders happens in the unlucky
// order: a copy before the kernel that it should have waited for, or the host's read before both.
//
// The host may also wait in ways that we cannot see, as by polling memory, so steps do not wait longer than
// maxDelay. Each time that happens the delay gets shorter, until it has not happened for delayMemory.
const maxDelay, delayMemory = 100 * time.Millisecond, 5 * time.Second

// step is an entry of a queue: an operation, or else a function that touches nothing of the device's.
type step struct {
	op      operation
	outside func()
	serial  uint64
	// What it uses, if that is known: those of a copy or a fill, and those of a launch.
	pointers [2]driver.Ptr
	args     []byte
	// launches, if set, are what op runs. More may be added until the step is due.
	launches *[]queuedLaunch
}

// noStream has the queue of the operations that name no stream.
const noStream driver.Stream = 0

// position stands for the steps of a stream up to a serial number.
type position struct {
	stream driver.Stream
	serial uint64
}

const everything = math.MaxUint64

// queue is never empty. While its first step is due, a goroutine is running that.
type queue struct {
	steps []step
	due   uint64 // the last serial number that may run
}

func (q *queue) running() bool { return q.steps[0].serial <= q.due }
func (q *queue) delayed() bool { return q.steps[len(q.steps)-1].serial > q.due }

// queues holds a worker's steps. Its mu guards them.
type queues struct {
	byStream map[driver.Stream]*queue
	queued   int
	pushed   uint64

	lazy          bool
	delayedQueues int
	delay         time.Duration
	timer         *time.Timer
	lastOverdue   time.Time
}

func (w *worker) push(s driver.Stream, next step) (position, error) {
	if !w.perStream {
		s = noStream
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.fault != nil {
		return position{}, w.fault
	}
	q := w.byStream[s]
	if q == nil {
		q = &queue{}
		w.byStream[s] = q
	}
	if len(q.steps) == 0 || !q.delayed() {
		if w.delayedQueues++; w.delayedQueues == 1 && w.lazy {
			w.startDelay()
		}
	}
	w.queued++
	w.pushed++
	next.serial = w.pushed
	if q.steps = append(q.steps, next); !w.lazy {
		w.makeDue(position{s, everything})
	}
	return position{s, next.serial}, nil
}

// extend adds a launch to the latest step, if it can. Any other step comes between two launches, also one of another stream.
func (w *worker) extend(l queuedLaunch) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	q := w.byStream[l.Stream]
	if w.fault != nil || q == nil || !q.delayed() {
		return false
	}
	last := &q.steps[len(q.steps)-1]
	if last.serial != w.pushed || last.launches == nil || len(*last.launches) == maxSequence {
		return false
	}
	*last.launches = append(*last.launches, l)
	w.queued++
	return true
}

// demand lets the steps up to a position run.
func (w *worker) demand(p position) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.makeDue(p)
}

func (w *worker) makeDue(p position) {
	q := w.byStream[p.stream]
	if q == nil || !q.delayed() {
		return
	}
	wasRunning := q.running()
	if q.due = max(q.due, min(p.serial, w.pushed)); !q.delayed() {
		w.delayedQueues--
	}
	if q.running() && !wasRunning {
		go w.drain(p.stream, q.steps[0])
	}
}

func (w *worker) startDelay() {
	if time.Since(w.lastOverdue) > delayMemory {
		w.delay = maxDelay
	}
	if w.timer == nil {
		w.timer = time.AfterFunc(w.delay, w.overdue)
	} else {
		w.timer.Reset(w.delay)
	}
}

func (w *worker) overdue() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.delayedQueues > 0 {
		w.delay, w.lastOverdue = w.delay*3/4, time.Now()
	}
	for s := range w.byStream {
		w.makeDue(position{s, everything})
	}
}

// drain leaves the queue as it is after a fault.
func (w *worker) drain(s driver.Stream, next step) {
	for more := true; more && w.run(next); {
		next, more = w.pop(s)
	}
}

func (w *worker) pop(s driver.Stream) (next step, more bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	q := w.byStream[s]
	if w.queued--; q.steps[0].launches != nil {
		w.queued -= len(*q.steps[0].launches) - 1
	}
	if q.steps[0], q.steps = (step{}), q.steps[1:]; len(q.steps) == 0 {
		delete(w.byStream, s)
		return step{}, false
	}
	return q.steps[0], q.running()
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
	return w.byStream[s] != nil
}

func (w *worker) busyStreams() (streams []driver.Stream) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for s := range w.byStream {
		if s != noStream {
			streams = append(streams, s)
		}
	}
	return streams
}
