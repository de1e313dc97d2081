package cpu

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/cpu/race"
	"github.com/hiploader/hiploader/internal/sys/spin"
)

const (
	// worthSharing is about what it costs to wake another core and wait for it.
	// A launch that is expected to be shorter runs on the calling thread alone.
	worthSharing = 60 * time.Microsecond
	// chunksPerCore evens out the cores' loads without much contention for blocks.
	chunksPerCore = 32
	// watchInterval is how often a running launch is checked to see whether it needs more workers.
	watchInterval = 2 * time.Millisecond
	// stalled is how long a small grid may run before we assume that its blocks are waiting for one another.
	stalled = 200 * time.Millisecond
)

// team is the pool of workers that runs one launch at a time. The calling thread is
// always one of them, and helper goroutines join it when the launch is long enough.
type team struct {
	cores int
	stop  *atomic.Uint32
	// timings is a small cache, by kernel, that predicts how long a launch will take.
	timings [256]timing

	// These are for checked mode, where a fault stops only its own launch.
	checker   *checker
	abandoned atomic.Uint32
	launches  uint64
	races     race.Launch
	spinner   spin.Spinner
	checked   checkedLaunch // what checks points to

	mu      sync.Mutex
	launch  launchState
	checks  *checkedLaunch // nil for a launch that has none
	workers []*worker
	joined  int // workers in the launch; 0 between launches
	helpers sync.WaitGroup
	began   time.Time
	stall   stall
	watch   *time.Timer // nil unless it is set
}

// timing is how long one thread of a kernel took in its last launch.
type timing struct {
	kernel      uint64
	nanoseconds float64
}

func volume(d driver.Dim3) uint64 { return uint64(d.X) * uint64(d.Y) * uint64(d.Z) }

func (t *team) run(l *driver.Launch) error {
	blocks := volume(l.Grid)
	threads := float64(blocks) * float64(volume(l.Block))
	known := &t.timings[l.Function.Handle/16%uint64(len(t.timings))]
	workers := min(blocks, uint64(t.cores))
	switch {
	case l.Cooperative:
		workers = blocks
	case known.kernel == l.Function.Handle && known.nanoseconds*threads < float64(worthSharing):
		workers = 1
	}
	own, err := t.begin(l, int(workers))
	if err != nil {
		return err
	}
	t.work(own, true)
	var took time.Duration
	if blocks > 1 {
		took = time.Since(t.began)
	}
	joined := t.end()
	if blocks > 1 {
		*known = timing{l.Function.Handle, float64(took) * float64(len(joined)) / threads}
	}
	if t.checks != nil {
		return t.checks.end(l, joined)
	}
	for _, w := range joined {
		if fault := w.fault(l.Function); fault != nil {
			return fault
		}
	}
	return nil
}

func (t *team) work(w *worker, leads bool) {
	if t.checks != nil {
		t.checks.work(w, leads)
	} else {
		w.run(&t.launch)
	}
}

// begin starts the helpers, and returns the caller's own worker.
func (t *team) begin(l *driver.Launch, workers int) (*worker, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.grow(workers); err != nil {
		return nil, err
	}
	blocks := volume(l.Grid)
	t.launch = launchState{
		kernel: uintptr(l.Function.Handle), args: unsafe.SliceData(l.Args), argBytes: uint64(len(l.Args)), stop: t.stop,
		grid: l.Grid, block: l.Block, blocks: blocks, chunk: max(1, blocks/uint64(t.cores*chunksPerCore)),
		sharedBytes: l.SharedBytes,
	}
	if l.Cooperative {
		t.launch.cooperative, t.launch.chunk = 1, 1
	}
	if t.checker != nil {
		if t.checks = t.beginChecks(l); t.checks != nil {
			workers = t.checks.adapt(&t.launch, workers)
		}
	}
	t.joined = 1
	if blocks > 1 {
		t.began = time.Now()
		t.join(workers)
		if t.watch == nil {
			t.watch = time.AfterFunc(watchInterval, t.helpSlowLaunch)
		}
	}
	return t.workers[0], nil
}

// end waits for the helpers, and returns every worker that took part in the launch.
func (t *team) end() []*worker {
	t.mu.Lock()
	joined := t.workers[:t.joined]
	t.joined = 0
	t.mu.Unlock()
	t.helpers.Wait()
	return joined
}

// grow makes workers until there are that many.
func (t *team) grow(workers int) error {
	for len(t.workers) < workers {
		w, err := newWorker()
		if err != nil {
			return err
		}
		t.workers = append(t.workers, w)
	}
	return nil
}

// join starts helpers until that many workers are running the launch.
func (t *team) join(workers int) {
	for ; t.joined < workers; t.joined++ {
		helper := t.workers[t.joined]
		t.helpers.Go(func() { t.work(helper, false) })
	}
}

// spread is join, for the caller's own worker. begin has made the workers.
func (t *team) spread(workers int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.join(workers)
}

// helpSlowLaunch spreads a launch that has turned out to be long over all cores.
// On a GPU, the blocks of a small grid all run at once and may wait for one
// another, so such a grid gets a thread for each block if it has stalled.
func (t *team) helpSlowLaunch() {
	t.mu.Lock()
	defer t.mu.Unlock()
	blocks := volume(t.launch.grid)
	if t.joined == 0 || atomic.LoadUint64(&t.launch.nextBlock) >= t.launch.blocks && (t.checks == nil || !t.checks.lastWaits.Load()) {
		t.watch = nil
		t.stall.clear()
		return
	}
	t.stall.observe(&t.launch, t.began)
	age := time.Since(t.began)
	workers := int(min(blocks, uint64(t.cores)))
	if age > stalled && blocks <= uint64(t.cores*ResidentBlocks) {
		workers = int(blocks)
	}
	if age > worthSharing && t.grow(workers) == nil {
		t.join(workers)
	}
	t.watch.Reset(watchInterval)
}

func (t *team) release() (err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, w := range t.workers {
		err = errors.Join(err, unmap(w.stacks))
	}
	t.workers = nil
	return err
}
