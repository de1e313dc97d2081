package cpu

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/cpu/race"
)

// maxLogged is how many events of one block are logged by default: about half a second's worth.
const maxLogged = 1 << 25

// logReadTime is ample to read a full log.
const logReadTime = 100 * time.Microsecond

// checkedLaunch runs a launch in checked mode. Workers take blocks in order, since one may wait for an
// earlier one: with checks for as long as there is time, then plain, and the last block with checks again.
type checkedLaunch struct {
	*checker
	kernel *checkedKernel
	team   *team
	serial uint64 // among the team's launches
	blocks uint64
	traced launchState // for the instrumented copy
	// workers is how many should run the plain blocks. Checked ones start with one, so that a small launch always finds the same thing.
	workers int

	isNew     bool
	tracing   bool
	granted   time.Duration
	lastWaits atomic.Bool // the last block is kept from the plain copy, and has not begun
	tooLong   atomic.Bool // a block has logged all that it may

	mu                 sync.Mutex // also for races
	races              *race.Launch
	checked            uint64
	spent, spentOnEnds time.Duration
	fault              *driver.Finding
}

// beginChecks is nil for a kernel that was not loaded for checks.
func (t *team) beginChecks(l *driver.Launch) *checkedLaunch {
	found, ok := checkedKernels.Load(l.Function.Handle)
	if !ok {
		return nil
	}
	k := found.(*checkedKernel)
	t.launches++
	c := &t.checked
	*c = checkedLaunch{checker: t.checker, kernel: k, team: t, serial: t.launches, blocks: volume(l.Grid), races: &t.races}
	c.admit(k.image.manifest)
	if k.refusal() != "" {
		return c
	}
	c.isNew = k.isNew(l)
	c.tracing, c.granted = k.image.budget.grant()
	if c.tracing = c.tracing || c.isNew || c.level == driver.SanitizeAll; c.tracing {
		c.races.Begin(c.warpSize, l.Cooperative, k.image.sameLine)
	}
	return c
}

// refusal says why a kernel cannot be checked, if so.
func (k *checkedKernel) refusal() string {
	switch checks := k.image.manifest.Checks; {
	case checks == nil:
		return "it was built without checks"
	case checks.Refusal != "":
		return checks.Refusal
	}
	return k.Checks.Refusal
}

// adapt changes the plain launch before any worker has seen it, and returns how many should start.
func (c *checkedLaunch) adapt(plain *launchState, workers int) int {
	c.team.abandoned.Store(0)
	if plain.stop.Load() != 0 {
		c.team.abandoned.Store(1)
	}
	plain.stop = &c.team.abandoned
	if c.traced, c.workers = *plain, workers; !c.tracing {
		return workers
	}
	c.traced.kernel = uintptr(c.kernel.image.base + c.kernel.Checks.Record)
	if c.blocks == 1 || plain.cooperative != 0 {
		return workers
	}
	plain.blocks--
	c.lastWaits.Store(true)
	return 1
}

// work is one worker's part.
func (c *checkedLaunch) work(w *worker, leads bool) {
	plain := &c.team.launch
	for c.tracing && !c.stopped() {
		block := atomic.LoadUint64(&plain.nextBlock)
		if block >= plain.blocks || !c.wants(block) {
			break
		}
		if !atomic.CompareAndSwapUint64(&plain.nextBlock, block, block+1) {
			continue
		}
		if c.runBlock(w, block); plain.cooperative != 0 {
			return
		}
	}
	if atomic.LoadUint64(&plain.nextBlock) < plain.blocks && !c.stopped() {
		if leads {
			c.team.spread(c.workers)
		}
		w.run(plain)
	}
	if !c.stopped() && c.lastWaits.Swap(false) {
		c.runBlock(w, c.blocks-1)
	}
}

// lock takes mu. Its holder reads one part of a log, which takes less time than a worker's thread takes to sleep and wake.
func (c *checkedLaunch) lock() {
	if !c.team.spinner.Until(c.mu.TryLock) {
		c.mu.Lock()
	}
}

func (c *checkedLaunch) stopped() bool { return c.team.abandoned.Load() != 0 }

// wants is true for all blocks of a cooperative launch, whose barrier is for one copy only.
func (c *checkedLaunch) wants(block uint64) bool {
	c.lock()
	defer c.mu.Unlock()
	return block == 0 || c.level == driver.SanitizeAll || c.traced.cooperative != 0 || c.spent < c.granted
}

func (c *checkedLaunch) runBlock(w *worker, block uint64) {
	began := time.Now()
	fault := w.tracer().run(c, block)
	took := time.Since(began)
	c.lock()
	defer c.mu.Unlock()
	c.checked++
	if c.spent += took; block == 0 || block == c.blocks-1 || c.traced.cooperative != 0 {
		c.spentOnEnds += took
	}
	if c.fault == nil {
		c.fault = fault
	}
	if fault != nil || c.races.Failed() {
		c.team.abandoned.Store(1)
	}
}

// end records the findings. It returns a fault that the device cannot survive.
func (c *checkedLaunch) end(l *driver.Launch, workers []*worker) error {
	c.kernel.image.budget.spend(c.isNew, c.spentOnEnds, c.spent-c.spentOnEnds)
	var found []driver.Finding
	if c.tracing {
		for _, r := range c.races.Reports {
			found = append(found, c.findingOf(r))
		}
	}
	if c.fault != nil {
		found = append(found, *c.fault)
	}
	var fatal error
	for _, w := range workers {
		if caught := w.state.finding(); caught != nil {
			found = append(found, *caught)
		} else if fatal == nil {
			fatal = w.fault(l.Function)
		}
		w.state.failure = noFailure
	}
	c.record(l.Stream, append(found, c.gaps()...))
	return fatal
}

// gaps says what was not checked, once for each kernel.
func (c *checkedLaunch) gaps() (notes []driver.Finding) {
	if c.checked == c.blocks && !c.tooLong.Load() {
		return nil
	}
	note := func(format string, args ...any) {
		notes = append(notes, driver.Finding{Kind: driver.Unchecked, Detail: fmt.Sprintf(format, args...)})
	}
	switch refusal := c.kernel.refusal(); {
	case c.stopped(), c.checked == c.blocks, c.kernel.toldOfGaps.Swap(true):
	case refusal != "":
		note("only guard pages and canaries check it, because %s", refusal)
	case !c.tracing:
		note("some launches that repeated an earlier one were checked only by guard pages and canaries (--sanitize all checks every one)")
	default:
		note("%s of %s blocks of a launch were checked in full, and the rest by guard pages and canaries (--sanitize all checks every block)",
			humanize.Comma(int64(c.checked)), humanize.Comma(int64(c.blocks)))
	}
	if c.tooLong.Load() && !c.kernel.toldOfLimit.Swap(true) {
		note("races were looked for only in the first %s accesses of a block (--sanitize all has no limit)", humanize.Comma(maxLogged))
	}
	return notes
}
