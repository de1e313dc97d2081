package engine

import (
	"context"
	"sync"
	"time"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host"
)

// A GPU creates about five contexts a second, one at a time, so none may be
// wasted. The pool starts a process only for a check that needs a fresh one, or
// that has waited this long for a used one: then the others are slow or faulting.
const patience = 15 * time.Millisecond

// maxSpeculative bounds the starts for checks that a used process may yet serve.
// Two are enough to keep the driver creating contexts without a pause.
const maxSpeculative = 2

// roomToEnd lets processes start while this many others are still ending.
const roomToEnd = 2

// pool holds the processes of one device that no check is using.
type pool struct {
	ctx  context.Context
	open func() (*host.Process, error)
	// turn is held to start or end a process, as either disturbs a kernel that is being timed.
	turn sync.Locker

	fresh      chan opened
	used       chan *host.Process
	background sync.WaitGroup

	mu     sync.Mutex
	limit  int // of live
	live   int // processes, from before they start until they have ended
	coming int // of those, the ones that no check has taken yet
	// Checks that have asked for one more.
	wantFresh, wantAny int
}

type opened struct {
	process *host.Process
	err     error
}

func newPool(ctx context.Context, seats int, turn sync.Locker, open func() (*host.Process, error)) *pool {
	limit := seats + roomToEnd
	return &pool{ctx: ctx, open: open, turn: turn, limit: limit, fresh: make(chan opened, limit), used: make(chan *host.Process, limit)}
}

// fit lowers the limit to what so many checks at once need.
func (p *pool) fit(seats int) { p.update(func() { p.limit = min(p.limit, seats+roomToEnd) }) }

// take returns a process, and whether a check has run in it before.
func (p *pool) take(needFresh bool) (_ *host.Process, used bool, _ error) {
	reusable := p.used
	if needFresh {
		reusable = nil
	}
	select {
	case process := <-reusable:
		return process, true, nil
	default:
	}

	var counted *int // in which demand
	var arrived int
	defer p.update(func() {
		p.coming -= arrived
		if counted != nil {
			*counted--
		}
	})
	ask := func() {
		if counted == nil {
			if counted = &p.wantAny; needFresh {
				counted = &p.wantFresh
			}
			p.update(func() { *counted++ })
		}
		if !p.grow() && needFresh {
			p.makeRoom()
		}
	}
	if needFresh {
		ask()
	}
	impatient := time.NewTicker(patience)
	defer impatient.Stop()
	for {
		select {
		case process := <-reusable:
			return process, true, nil
		case o := <-p.fresh:
			arrived = 1
			return o.process, false, o.err
		case <-impatient.C:
			ask()
		case <-p.ctx.Done():
			return nil, false, p.ctx.Err()
		}
	}
}

// grow starts a process if more are wanted than are coming. It returns false if
// the limit forbids that.
func (p *pool) grow() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.coming >= p.wantFresh+min(p.wantAny, maxSpeculative) {
		return true
	}
	if p.live >= p.limit {
		return false
	}
	alone := p.live == 0
	p.live++
	p.coming++
	p.background.Go(func() { p.start(alone) })
	return true
}

func (p *pool) start(alone bool) {
	p.turn.Lock()
	process, err := p.open()
	p.turn.Unlock()

	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil {
		p.live--
		if !alone || p.live > 0 {
			// The device may be full, or allow one process only: try again with fewer.
			p.limit = max(1, min(p.limit-1, p.live))
			p.coming--
			return
		}
	}
	p.fresh <- opened{process, err}
}

func (p *pool) makeRoom() {
	select {
	case process := <-p.used:
		p.discard(process)
	default:
	}
}

// give takes back a process that later checks may use.
func (p *pool) give(process *host.Process) { p.used <- process }

// discard ends a process, without making the caller wait.
func (p *pool) discard(process *host.Process) {
	p.background.Go(func() {
		p.turn.Lock()
		defer p.turn.Unlock()
		_ = process.Close() // its checks already have their verdicts
		p.update(func() { p.live-- })
	})
}

// target asks a process, which stays fresh.
func (p *pool) target() (driver.Target, error) {
	process, _, err := p.take(true)
	if err != nil {
		return driver.Target{}, err
	}
	target := process.Device.Info().Target
	p.update(func() { p.coming++ })
	p.fresh <- opened{process: process}
	return target, nil
}

// close ends every process. All that were taken must have come back.
func (p *pool) close() {
	p.background.Wait()
	for len(p.fresh) > 0 {
		if o := <-p.fresh; o.err == nil {
			p.discard(o.process)
		}
	}
	for len(p.used) > 0 {
		p.makeRoom()
	}
	p.background.Wait()
}

func (p *pool) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
}
