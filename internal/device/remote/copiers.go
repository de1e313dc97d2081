package remote

import (
	"cmp"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hiploader/hiploader/internal/sys/spin"
)

// Waking a thread takes as long as copying 256 KiB, so a goroutine that has helped with one copy spins
// this long for the next.
const copierLinger = 100 * time.Microsecond

// copiers are the goroutines that help callers to stage copies.
type copiers struct {
	idle    atomic.Int32 // those that are spinning, less the jobs sent to them
	jobs    chan func()
	spinner spin.Spinner
}

func (p *copiers) init(linger bool) {
	p.jobs = make(chan func(), runtime.GOMAXPROCS(0))
	if linger {
		p.spinner = spin.Spinner{Budget: copierLinger, Cores: int32(runtime.GOMAXPROCS(0)) / 2}
	}
}

// takeIdle counts one goroutine fewer as idle, if any is.
func (p *copiers) takeIdle() bool {
	for {
		if idle := p.idle.Load(); idle == 0 || p.idle.CompareAndSwap(idle, idle-1) {
			return idle > 0
		}
	}
}

func (p *copiers) start(job func()) {
	if p.takeIdle() {
		p.jobs <- job
		return
	}
	go func() {
		for ; job != nil; job = p.next() {
			job()
		}
	}()
}

func (p *copiers) next() (job func()) {
	p.idle.Add(1)
	came := func() bool {
		select {
		case job = <-p.jobs:
		default:
		}
		return job != nil
	}
	// If none counts as idle, a job is on its way. Another goroutine may take it, so this one must not block.
	for !p.spinner.Until(came) && !p.takeIdle() {
		runtime.Gosched()
	}
	return job
}

// inParallel runs copier on up to that many goroutines, one of which is the caller's. The copiers share
// their work, so one that has not begun when the caller's returns is not waited for.
func (c *client) inParallel(count int, copier func() error) error {
	if count = min(count, runtime.GOMAXPROCS(0)); count == 1 {
		return copier()
	}
	var working sync.RWMutex
	results := make(chan error, count)
	for range count - 1 {
		c.copiers.start(func() {
			if working.TryRLock() {
				defer working.RUnlock()
				results <- copier()
			}
		})
	}
	err := copier()
	// The others are about to finish, so spinning is quicker than sleeping.
	if !c.replies.spinner.Until(working.TryLock) {
		working.Lock()
	}
	close(results)
	for other := range results {
		err = cmp.Or(err, other)
	}
	return err
}
