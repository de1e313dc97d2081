package engine

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/cpu"
	"github.com/hiploader/hiploader/internal/engine/plugin"
)

// A GPU gets several checks at once, since each spends up to a second idle when
// it faults. Every one of them holds a context of about half a gibibyte.
const (
	maxGPUSlots   = 8
	memoryPerSlot = 4 << 30
)

// compileAhead bounds the checks that are compiled and waiting for a device.
const compileAhead = 64

// backendQueue holds the prepared checks of one back end, and the devices that take them.
type backendQueue struct {
	ready    chan *task
	first    *device // which checks are prepared for
	devices  []*device
	expanded bool
}

// queueFor returns the queue of config's back end. It starts with one slot on one device.
// Listing the GPUs costs a process, so the rest are added only when a second check comes.
func (e *Engine) queueFor(config Config) *backendQueue {
	e.mu.Lock()
	defer e.mu.Unlock()
	q := e.backends[config.Backend]
	if q == nil {
		q = &backendQueue{ready: make(chan *task, compileAhead)}
		q.first = e.addDevice(q, config.Backend, config.Device)
		e.backends[config.Backend] = q
		e.addSlot(q, q.first)
	} else if !q.expanded {
		q.expanded = true
		e.workers.Go(func() { e.expand(q, config.Backend) })
	}
	return q
}

// expand adds the other devices, and all the slots that they have room for.
func (e *Engine) expand(q *backendQueue, backend driver.Backend) {
	slots := map[*device]int{q.first: runtime.GOMAXPROCS(0)}
	if backend != driver.CPU {
		gpus, _ := q.first.list() // if this fails, the checks that need a device will say why
		for _, gpu := range gpus {
			room := min(max(int(gpu.MemoryBytes/memoryPerSlot), 2), maxGPUSlots)
			if gpu.Exclusive {
				room = 1
			}
			if gpu.Ordinal == q.first.ordinal {
				slots[q.first] = room
			} else if e.options.AllDevices {
				slots[e.addDevice(q, backend, gpu.Ordinal)] = room
			}
		}
	}
	// The devices alternate, so that a few checks spread over all of them.
	var order []*device
	for round := range max(maxGPUSlots, slots[q.first], e.options.Jobs) {
		for _, d := range q.devices {
			if e.options.Jobs > len(order) || e.options.Jobs == 0 && round < slots[d] {
				order = append(order, d)
			}
		}
	}
	for _, d := range order[1:] { // the first has its slot already
		e.addSlot(q, d)
	}
}

func (e *Engine) addDevice(q *backendQueue, backend driver.Backend, ordinal int) *device {
	config := e.options.Config
	config.Backend = backend
	d := &device{ordinal: ordinal}
	d.list = sync.OnceValues(func() ([]driver.Info, error) { return plugin.ListDevices(e.life, config.Spec()) })
	var isExclusive func() bool
	if backend != driver.CPU {
		isExclusive = func() bool {
			gpus, _ := q.first.list() // if this fails, the checks that need a device will say why
			return slices.ContainsFunc(gpus, func(gpu driver.Info) bool { return gpu.Ordinal == ordinal && gpu.Exclusive })
		}
	}
	d.pool = newPool(func(spec plugin.Spec) (*plugin.Process, error) {
		began := time.Now()
		p, err := plugin.Start(e.life, spec)
		config.Logger.Info("started a process", "device", ordinal, "took", time.Since(began), "error", err)
		return p, err
	}, d.access.RLocker(), isExclusive)
	q.devices = append(q.devices, d)
	return d
}

// addSlot lets d run one more check at a time.
func (e *Engine) addSlot(q *backendQueue, d *device) {
	d.pool.addSlot()
	e.workers.Go(func() {
		for {
			select {
			case t := <-q.ready:
				t.execute(d)
			case <-e.life.Done():
				return
			}
		}
	})
}

// device is one GPU, or the CPU, as checks share it.
type device struct {
	ordinal int
	pool    *pool
	list    func() ([]driver.Info, error) // all the devices of its back end

	// access is held for writing by a check that needs the device to itself.
	access           sync.RWMutex
	present, arrived atomic.Int64 // checks that use it now, and that ever have
	// cores is held for reading by a compiler, and for writing, before access, by a check that a compiler would slow down.
	cores  sync.RWMutex
	timing timingQueue

	mu        sync.Mutex
	gpuTarget driver.Target // zero until it is known
}

// target is what t's code must be compiled for to run here.
func (d *device) target(t *task) (driver.Target, error) {
	spec := t.spec(d)
	if spec.Backend == driver.CPU {
		info, err := cpu.Describe(spec.Selection)
		return info.Target, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	var err error
	switch {
	case d.gpuTarget != driver.Target{}:
	case spec.HostDrivesDevice: // the check needs this process anyway
		var p *pooled
		if p, err = d.pool.take(t.ctx, spec, true); err == nil {
			d.gpuTarget = p.Device.Info().Target
			d.pool.keep(p)
		}
	default:
		d.gpuTarget, err = d.listedTarget(t.ctx)
	}
	return d.gpuTarget, err
}

func (d *device) listedTarget(ctx context.Context) (driver.Target, error) {
	listed := make(chan struct{})
	go func() { // the list is for all checks, so one check's context must not end it
		defer close(listed)
		_, _ = d.list()
	}()
	select {
	case <-listed:
	case <-ctx.Done():
		return driver.Target{}, ctx.Err()
	}
	gpus, err := d.list()
	if i := slices.IndexFunc(gpus, func(gpu driver.Info) bool { return gpu.Ordinal == d.ordinal }); i >= 0 {
		return gpus[i].Target, nil
	}
	return driver.Target{}, cmp.Or(err, error(&driver.UnavailableError{Reason: fmt.Sprintf("there is no device %d", d.ordinal), Remedy: "`loader devices` lists them"}))
}

// use does work on the device, alone if it must be, and reports whether other checks ran beside it.
func (d *device) use(alone bool, work func()) (crowded bool) {
	lock := d.access.RLocker()
	if alone {
		d.cores.Lock()
		defer d.cores.Unlock()
		lock = &d.access
	}
	lock.Lock()
	defer lock.Unlock()
	arrival := d.arrived.Add(1)
	crowded = d.present.Add(1) > 1
	defer d.present.Add(-1)
	work()
	return crowded || d.arrived.Load() != arrival
}
