package remote

import (
	"bytes"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

// The CPU device runs a batch on the executor's own thread, which saves waking another. Meanwhile nobody
// reads the ring, so a wait for other work would last as long as the batch. When a batch takes long, another
// thread therefore goes on as the executor.

// reliefInterval is how often a running batch is looked at. It is left behind when it is seen twice.
const reliefInterval = 10 * time.Millisecond

// errRelieved ends a thread that is no longer the executor. It must not touch the executor's state.
var errRelieved = errors.New("another thread serves the ring")

// announcer is the CPU device. Until it calls running, a batch may lack its place in the stream, and later work would overtake it.
type announcer interface {
	LaunchAllAnnounced(batch []driver.Launch, running func()) error
}

// relief is what an executor's thread shares with the goroutine that may take its place.
type relief struct {
	step    atomic.Uint64 // odd while a batch runs. Whoever then advances it is the executor
	watched atomic.Bool
	running func()  // the executor's beginWatch, which would be allocated for each batch
	stream  *stream // of that batch
	next    command // it was read from the ring before the batch began
}

func (e *executor) launchWatched(s *stream, batch []driver.Launch, next command) error {
	r := e.relief
	r.stream, r.next = s, next
	before := r.step.Load()
	err := e.device.(announcer).LaunchAllAnnounced(batch, r.running)
	if r.step.Load() == before || r.step.CompareAndSwap(before+1, before+2) {
		return err
	}
	if err != nil {
		e.fail(err)
	}
	return errRelieved
}

func (e *executor) beginWatch() {
	r := e.relief
	if r.step.Add(1); !r.watched.Load() && !r.watched.Swap(true) {
		go e.watch()
	}
}

// watch ends when no batch has begun for a while, or when it becomes the executor.
func (e *executor) watch() {
	r := e.relief
	for {
		step := r.step.Load()
		time.Sleep(reliefInterval)
		switch {
		case r.step.Load() != step:
		case step%2 == 0:
			r.watched.Store(false)
			if r.step.Load() == step || r.watched.Swap(true) {
				return
			}
		case r.step.CompareAndSwap(step, step+1):
			r.stream.batch, r.stream.args = nil, nil // the other thread still uses them
			r.watched.Store(false)
			e.run()
			return
		}
	}
}

// resume finishes the round that another thread was in.
func (e *executor) resume() error {
	if r := e.relief; r != nil && r.next.Op != 0 {
		if err := e.execute(r.next.Command, r.next.payload); err != nil {
			return err
		}
	}
	return e.endRound()
}

// upload queues its copy on a stream of the CPU device that is busy, where the device would wait.
func (e *executor) upload(s *stream, dst driver.Ptr, src []byte) error {
	ctx := context.Background()
	if caller, isCPU := e.device.(driver.Caller); isCPU {
		if done, _ := e.device.Done(ctx, s.handle); !done { // Call gives the same error
			kept := bytes.Clone(src)
			return caller.Call(s.handle, func() { copy(dl.Bytes(uintptr(dst), len(kept)), kept) })
		}
	}
	return e.device.Upload(ctx, s.handle, dst, src)
}
