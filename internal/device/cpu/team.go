package cpu

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
)

const (
	// worthSharing is about what it costs to wake another core and wait for it.
	worthSharing = 60 * time.Microsecond
	// chunksPerCore evens out the cores' loads without much contention for blocks.
	chunksPerCore = 32
	// watchInterval is how soon a launch that was taken for a short one gets help.
	watchInterval = 2 * time.Millisecond
	// stalled is when the blocks of a small grid may be waiting for one another.
	stalled = 200 * time.Millisecond
)

// team runs one launch at a time: on the calling thread, and on helpers if that pays.
type team struct {
	cores int
	stop  atomic.Uint32
	// paces remembers how long a thread of recent kernels took.
	paces [256]pace

	mu      sync.Mutex
	launch  launchState
	workers []*worker
	joined  int // workers in the launch; 0 between launches
	helpers sync.WaitGroup
	began   time.Time
	watch   *time.Timer // nil unless it is set
}

type pace struct {
	kernel      uint64
	nanoseconds float64
}

func volume(d driver.Dim3) uint64 { return uint64(d.X) * uint64(d.Y) * uint64(d.Z) }

func (t *team) run(l *driver.Launch) error {
	blocks := volume(l.Grid)
	threads := float64(blocks) * float64(volume(l.Block))
	known := &t.paces[l.Function.Handle/16%uint64(len(t.paces))]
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
	own.run(&t.launch)
	var took time.Duration
	if blocks > 1 {
		took = time.Since(t.began)
	}
	joined := t.end()
	if blocks > 1 {
		*known = pace{l.Function.Handle, float64(took) * float64(len(joined)) / threads}
	}
	for _, w := range joined {
		if fault := w.fault(l.Function); fault != nil {
			return fault
		}
	}
	return nil
}

// begin starts the helpers, and returns the caller's own worker.
func (t *team) begin(l *driver.Launch, workers int) (*worker, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.hire(workers); err != nil {
		return nil, err
	}
	blocks := volume(l.Grid)
	t.launch = launchState{
		kernel: uintptr(l.Function.Handle), args: unsafe.SliceData(l.Args), argBytes: uint64(len(l.Args)), stop: &t.stop,
		grid: l.Grid, block: l.Block, blocks: blocks, chunk: max(1, blocks/uint64(t.cores*chunksPerCore)),
		sharedBytes: l.SharedBytes,
	}
	if l.Cooperative {
		t.launch.cooperative, t.launch.chunk = 1, 1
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

// end waits for the helpers, and returns all who took part.
func (t *team) end() []*worker {
	t.mu.Lock()
	joined := t.workers[:t.joined]
	t.joined = 0
	t.mu.Unlock()
	t.helpers.Wait()
	return joined
}

func (t *team) hire(workers int) error {
	for len(t.workers) < workers {
		w, err := newWorker()
		if err != nil {
			return err
		}
		t.workers = append(t.workers, w)
	}
	return nil
}

func (t *team) join(workers int) {
	for ; t.joined < workers; t.joined++ {
		helper := t.workers[t.joined]
		t.helpers.Go(func() { helper.run(&t.launch) })
	}
}

// helpSlowLaunch brings in all cores. A grid that fits the device at once may
// count on that, as on a GPU, and in the end gets a thread for each block.
func (t *team) helpSlowLaunch() {
	t.mu.Lock()
	defer t.mu.Unlock()
	blocks := t.launch.blocks
	if t.joined == 0 || atomic.LoadUint64(&t.launch.nextBlock) >= blocks {
		t.watch = nil
		return
	}
	age := time.Since(t.began)
	workers := int(min(blocks, uint64(t.cores)))
	if age > stalled && blocks <= uint64(t.cores*residentBlocks) {
		workers = int(blocks)
	}
	if age > worthSharing && t.hire(workers) == nil {
		t.join(workers)
	}
	t.watch.Reset(watchInterval)
}

func (t *team) release() (err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, w := range t.workers {
		err = errors.Join(err, unix.Munmap(w.stacks))
	}
	t.workers = nil
	return err
}
