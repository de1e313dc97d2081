package engine

import (
	"cmp"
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

// maxSpeculative bounds the starts for checks that a used process may yet serve.
// Two are enough to keep the driver creating contexts without a pause.
const maxSpeculative = 2

// roomToEnd lets processes start while this many others are still ending.
const roomToEnd = 2

// pool starts, keeps and ends the plugin processes of one device. Every process of
// every check comes from take, and goes back through keep or discard.
type pool struct {
	start func(plugin.Spec) (*plugin.Process, error)
	// access is held to start or end a process, as either disturbs a kernel that is being timed.
	access     sync.Locker
	background sync.WaitGroup

	mu      sync.Mutex
	changed chan struct{} // closed and replaced at every change
	// live counts processes from before they start until they have ended, and ending those on their way out.
	live, ending int
	// room is how many processes the device's slots need. limit is lower while the device refuses that many.
	room, limit int
	idle        []*pooled
	demands     map[string]*demand // by key
}

// pooled is a process, or the error of starting one.
type pooled struct {
	*plugin.Process
	err  error
	key  string // equal for equal Specs
	used bool   // a check has run in it
}

// demand counts the checks that wait for one kind of process, and the processes on their way.
type demand struct{ fresh, any, starting int }

func newPool(start func(plugin.Spec) (*plugin.Process, error), access sync.Locker) *pool {
	return &pool{start: start, access: access, changed: make(chan struct{}), room: roomToEnd, limit: roomToEnd, demands: map[string]*demand{}}
}

// update makes a change, and wakes the checks that wait.
func (p *pool) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	close(p.changed)
	p.changed = make(chan struct{})
}

func (p *pool) addRoom() { p.update(func() { p.room, p.limit = p.room+1, p.limit+1 }) }

// take returns a process of that Spec. If fresh is set, no check has run in it.
func (p *pool) take(ctx context.Context, spec plugin.Spec, fresh bool) (*pooled, error) {
	key, wait := fmt.Sprintf("%#v", spec), time.After(reuseWait)
	p.mu.Lock()
	defer p.mu.Unlock()
	for counted, impatient := false, fresh; ctx.Err() == nil; {
		if found := p.pop(key, fresh); found != nil {
			return found, found.err
		}
		if impatient && !counted {
			counted = true
			defer p.count(key, fresh, -1)
			p.count(key, fresh, 1)
		}
		if impatient {
			p.supply(key, spec)
		}
		changed := p.changed
		p.mu.Unlock()
		select {
		case <-changed:
		case <-wait:
			impatient = true
		case <-ctx.Done():
		}
		p.mu.Lock()
	}
	return nil, ctx.Err()
}

// pop prefers a used process, which leaves the fresh ones to the checks that need them.
func (p *pool) pop(key string, fresh bool) *pooled {
	for _, used := range []bool{!fresh, false} {
		if i := slices.IndexFunc(p.idle, func(c *pooled) bool { return c.key == key && c.used == used }); i >= 0 {
			found := p.idle[i]
			p.idle = slices.Delete(p.idle, i, i+1)
			return found
		}
	}
	return nil
}

func (p *pool) count(key string, fresh bool, change int) {
	d := cmp.Or(p.demands[key], new(demand))
	if fresh {
		d.fresh += change
	} else {
		d.any += change
	}
	if p.demands[key] = d; *d == (demand{}) {
		delete(p.demands, key)
	}
}

// supply starts a process if more are wanted than are on their way. At the limit, it ends an idle one instead.
func (p *pool) supply(key string, spec plugin.Spec) {
	switch d := p.demands[key]; {
	case d.starting >= d.fresh+min(d.any, maxSpeculative):
	case p.live < p.limit:
		d.starting++
		p.live++
		alone := p.live == 1
		p.background.Go(func() { p.startOne(key, spec, alone) })
	case len(p.idle) > 0 && p.live-p.ending >= p.limit:
		p.end(p.idle[0])
		p.idle = p.idle[1:]
	}
}

func (p *pool) startOne(key string, spec plugin.Spec, alone bool) {
	p.access.Lock()
	process, err := p.start(spec)
	p.access.Unlock()
	p.update(func() {
		p.demands[key].starting--
		p.count(key, true, 0)
		if err != nil {
			if p.live--; spec.Remote && (!alone || p.live > 0) {
				// The device may be full, or allow one process only: try again with fewer.
				p.limit = max(1, min(p.limit-1, p.live))
				return
			} else if spec.Remote {
				p.limit = p.room // it fails alone too, so the others were not the cause
			}
		}
		if err == nil || p.demands[key] != nil {
			p.idle = append(p.idle, &pooled{Process: process, err: err, key: key})
		}
	})
}

// keep takes back a process that later checks may use.
func (p *pool) keep(process *pooled) { p.update(func() { p.idle = append(p.idle, process) }) }

// discard ends a process, without making the caller wait.
func (p *pool) discard(process *pooled) { p.update(func() { p.end(process) }) }

func (p *pool) end(process *pooled) {
	if process.err != nil {
		return
	}
	p.ending++
	p.background.Go(func() {
		p.access.Lock()
		defer p.access.Unlock()
		_ = process.Close() // its checks already have their verdicts
		p.update(func() { p.live, p.ending = p.live-1, p.ending-1 })
	})
}

// close ends every process. All that were taken must have come back.
func (p *pool) close() {
	p.background.Wait()
	for _, process := range p.idle {
		p.discard(process)
	}
	p.background.Wait()
}
