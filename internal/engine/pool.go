package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hiploader/hiploader/internal/engine/plugin"
)

// A GPU creates about five contexts a second, one at a time, so none may be wasted.
// A check that can share a process waits this long for one before another is started.
const reuseWait = 15 * time.Millisecond

// Short checks never wait that long, however many there are. So another process is also
// started once there has been a queue for this long without a break.
const backlogWait = 100 * time.Millisecond

// maxSpeculative bounds the starts for checks that a used process may yet serve.
// Two are enough to keep the driver creating contexts without a pause.
const maxSpeculative = 2

// maxExiting lets processes start while this many others are still ending.
const maxExiting = 2

// pool starts, keeps and ends the plugin processes of one device. Every process of
// every check comes from take, and goes back through keep or discard.
type pool struct {
	start func(plugin.Spec) (*plugin.Process, error)
	// access is held to start or end a process, as either disturbs a kernel that is being timed.
	access     sync.Locker
	background sync.WaitGroup
	// isExclusive, which may take a process of its own, reports whether the device allows one process only.
	// It is nil once it has been called, or is not needed.
	isExclusive func() bool

	mu sync.Mutex
	// live counts processes from before they start until they have ended, and ending those on their way out.
	live, ending int
	// wanted is how many processes the device's slots need. limit is lower while the device refuses that many.
	wanted, limit int
	// shared is set once the device is known to allow several processes. A library that is
	// refused a context would only fail, so until then there is one process at a time.
	shared   bool
	idle     []*pooled
	waiting  []*request // in order of arrival
	starting []string   // keys
	// backlogSince is when the queue last was empty, or a process became ready.
	backlogSince time.Time
	// expected are the requests that checks will make once they are compiled. After a wrong guess, none is served.
	expected   []*request
	misguessed bool
}

// pooled is a process, or the error of starting one.
type pooled struct {
	*plugin.Process
	err     error
	key     string   // equal for equal Specs
	history []*Check // those that have run in it

	streamed streamedChecks
}

func keyOf(spec plugin.Spec) string { return fmt.Sprintf("%#v", spec) }

// request is a check that waits for a process.
type request struct {
	spec    plugin.Spec
	key     string
	fresh   bool
	overdue bool // it has waited for reuseWait, or heads a lasting queue
	answer  chan *pooled
}

// newPool takes a nil isExclusive for a device that is always shared.
func newPool(start func(plugin.Spec) (*plugin.Process, error), access sync.Locker, isExclusive func() bool) *pool {
	return &pool{start: start, access: access, isExclusive: isExclusive, shared: isExclusive == nil, wanted: maxExiting, limit: maxExiting}
}

func (p *pool) addSlot() { p.update(func() { p.wanted, p.limit = p.wanted+1, p.limit+1 }) }

// take returns a process of that Spec. If fresh is set, no check has run in it.
func (p *pool) take(ctx context.Context, spec plugin.Spec, fresh bool) (*pooled, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	r := &request{spec: spec, key: keyOf(spec), fresh: fresh, answer: make(chan *pooled, 1)}
	p.update(func() { p.waiting = append(p.waiting, r) })
	defer time.AfterFunc(reuseWait, func() { p.update(func() { r.overdue = true }) }).Stop()
	defer context.AfterFunc(ctx, func() {
		p.update(func() {
			if i := slices.Index(p.waiting, r); i >= 0 {
				p.waiting = slices.Delete(p.waiting, i, i+1)
				r.answer <- &pooled{err: ctx.Err()}
			}
		})
	})()
	process := <-r.answer
	return process, process.err
}

// expect starts a fresh process of that Spec if there is room, until stop is called.
func (p *pool) expect(spec plugin.Spec) (stop func()) {
	r := &request{spec: spec, key: fmt.Sprintf("%#v", spec)}
	p.update(func() { p.expected = append(p.expected, r) })
	return func() {
		p.update(func() { p.expected = slices.DeleteFunc(p.expected, func(other *request) bool { return other == r }) })
	}
}

// update makes a change. It then gives idle processes to the waiting checks, and starts more for the rest.
func (p *pool) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.waiting) == 0 {
		p.backlogSince = time.Now()
	}
	change()
	if p.waiting = slices.DeleteFunc(p.waiting, p.serve); len(p.waiting) > 0 && time.Since(p.backlogSince) > backlogWait {
		p.waiting[0].overdue = true
	}
	spare, speculative := slices.Clone(p.starting), 0
	for _, r := range p.waiting {
		if !r.fresh {
			if !r.overdue || speculative == maxSpeculative {
				continue
			}
			speculative++
		}
		if i := slices.Index(spare, r.key); i >= 0 {
			spare = slices.Delete(spare, i, i+1)
		} else {
			p.grow(r)
		}
	}
	for _, process := range p.idle {
		spare = append(spare, process.key)
	}
	for _, r := range p.expected {
		if i := slices.Index(spare, r.key); i >= 0 {
			spare = slices.Delete(spare, i, i+1)
		} else if !p.shared { // a process that waits would keep others off the device
			p.askIfShared()
		} else if !p.misguessed && p.live < p.limit {
			p.grow(r)
		}
	}
}

// serve prefers a used process, which leaves the fresh ones to the checks that need them. It takes
// the latest, so that checks which come one by one do not each warm up another's memory.
func (p *pool) serve(r *request) bool {
	for _, used := range []bool{!r.fresh, false} {
		for i, process := range slices.Backward(p.idle) {
			if process.key == r.key && (process.history != nil) == used {
				r.answer <- process
				p.idle = slices.Delete(p.idle, i, i+1)
				return true
			}
		}
	}
	return false
}

// grow starts a process for r. At the limit, it ends an idle one to make room.
func (p *pool) grow(r *request) {
	limit := p.limit
	if !p.shared {
		limit = 1
	}
	switch {
	case p.live > 0 && p.isExclusive != nil:
		p.askIfShared()
	case p.live < limit:
		p.live, p.starting = p.live+1, append(p.starting, r.key)
		alone := p.live == 1
		p.background.Go(func() {
			p.access.Lock()
			process, err := p.start(r.spec)
			p.access.Unlock()
			p.update(func() { p.started(&pooled{Process: process, err: err, key: r.key}, r.spec.HostDrivesDevice, alone) })
		})
	case len(p.idle) > 0 && p.live-p.ending >= limit:
		p.misguessed = p.misguessed || p.idle[0].history == nil
		p.end(p.idle[0])
		p.idle = p.idle[1:]
	}
}

// askIfShared finds out, once and in the background, whether the device allows several processes.
func (p *pool) askIfShared() {
	if isExclusive := p.isExclusive; isExclusive != nil {
		p.isExclusive = nil
		p.background.Go(func() {
			shared := !isExclusive()
			p.update(func() { p.shared = p.shared || shared })
		})
	}
}

func (p *pool) started(process *pooled, opensDevice, alone bool) {
	i := slices.Index(p.starting, process.key)
	p.starting, p.backlogSince = slices.Delete(p.starting, i, i+1), time.Now()
	if process.err == nil {
		if process.Device != nil {
			p.isExclusive, p.shared = nil, !process.Device.Info().Exclusive
		}
		p.idle = append(p.idle, process)
		return
	}
	p.misguessed = true
	if p.live--; opensDevice && (!alone || p.live > 0) {
		// The device may be full, or allow one process only: try again with fewer.
		p.limit = max(1, min(p.limit-1, p.live))
		return
	} else if opensDevice {
		p.limit = p.wanted // it fails alone too, so the others were not the cause
	}
	if i := slices.IndexFunc(p.waiting, func(r *request) bool { return r.key == process.key }); i >= 0 {
		p.waiting[i].answer <- process
		p.waiting = slices.Delete(p.waiting, i, i+1)
	}
}

// keep takes back a process that later checks may use.
func (p *pool) keep(process *pooled) { p.update(func() { p.idle = append(p.idle, process) }) }

// discard ends a process, without making the caller wait.
func (p *pool) discard(process *pooled) { p.update(func() { p.end(process) }) }

// giveBack keeps a process if it is reusable, and otherwise ends it.
func (p *pool) giveBack(process *pooled, reusable bool) {
	if reusable {
		p.keep(process)
	} else {
		p.discard(process)
	}
}

func (p *pool) end(process *pooled) {
	p.ending++
	p.background.Go(func() {
		p.access.Lock()
		defer p.access.Unlock()
		_ = process.Close() // its checks already have their verdicts
		p.update(func() { p.live, p.ending = p.live-1, p.ending-1 })
	})
}

// reserve keeps the device for a process that is not the pool's until release is called, unless it is known to allow several.
func (p *pool) reserve(ctx context.Context) (release func()) {
	for ; ctx.Err() == nil; time.Sleep(reuseWait) {
		var shared, reserved bool
		p.update(func() {
			if shared = p.shared; shared {
				return
			}
			if reserved = p.live == 0; reserved {
				p.live++
				return
			}
			p.askIfShared()
			for ; len(p.idle) > 0; p.idle = p.idle[1:] {
				p.end(p.idle[0])
			}
		})
		if reserved {
			return func() { p.update(func() { p.live-- }) }
		} else if shared {
			break
		}
	}
	return func() {}
}

// close ends every process. All that were taken must have come back.
func (p *pool) close() {
	p.background.Wait()
	p.update(func() {
		for _, process := range p.idle {
			p.end(process)
		}
		p.idle = nil
	})
	p.background.Wait()
}
