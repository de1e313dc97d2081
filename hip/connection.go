package hip

import (
	"context"
	"errors"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/checked"
	"github.com/hiploader/hiploader/internal/device/pool"
	"github.com/hiploader/hiploader/internal/device/spans"
)

// connection is one opening of the driver, with all the state that a reset discards. Device.mu guards its
// fields, except that loading guards modules.
type connection struct {
	driver.Device
	raw         driver.Device      // without checked mode
	interrupter driver.Interrupter // may be nil
	throttler   driver.Throttler   // may be nil

	fault    *Fault
	reported bool // whether a caller has been given the fault
	owned    bool // whether the fault is known to belong to one stream
	// caught holds the faults that the device has survived, until a wait reports them. It is nil outside checked mode.
	caught *inbox[*Fault]

	// clock counts queued operations, so that "before" has a meaning across streams.
	clock uint64
	busy  []*queue
	// nextBacklogCheck is the time at which to ask the throttler again.
	nextBacklogCheck uint64
	// otherStreamsAhead says that another stream has work which the default stream does not yet wait for.
	otherStreamsAhead bool
	// recentKernels are those launched since the device was last seen idle. A fault names them.
	recentKernels []*Kernel

	pool             *pool.Pool
	pendingFrees     []freedBlock
	pendingFreeBytes int
	pinned           spans.Index[driver.HostMemory]

	loading chan struct{} // a mutex that a context can stop waiting for
	modules map[*Module]*loadedModule
}

func (d *Device) connect(ctx context.Context) (*connection, error) {
	opened, err := d.dial(ctx)
	if err != nil {
		return nil, err
	}
	c := &connection{
		Device:  opened,
		raw:     opened,
		loading: make(chan struct{}, 1),
		pinned:  spans.New[driver.HostMemory](),
		modules: map[*Module]*loadedModule{},
	}
	c.interrupter, _ = opened.(driver.Interrupter)
	if d.options.Checked {
		c.caught = new(inbox[*Fault])
		options := checked.Options{
			Sanitize: d.options.Sanitize, LaunchRecord: d.internal.LaunchRecord, OnCaught: c.addCaught, OnNote: d.internal.OnNote, PlaceOf: d.internal.PlaceOf,
		}
		if c.Device, err = checked.New(ctx, opened, options); err != nil {
			return nil, errors.Join(err, opened.Close())
		}
	}
	c.throttler, _ = c.Device.(driver.Throttler)
	c.pool = pool.New(c.Free)
	return c, nil
}

// backlogged reports whether the driver's queue is too full for more work.
func (c *connection) backlogged() bool {
	const checkInterval = 128 // operations, which take at most 8 MiB of the ring
	if c.throttler != nil && c.throttler.Backlogged() {
		return true
	}
	c.nextBacklogCheck = c.clock + checkInterval
	return false
}

// lockLoading takes c.loading, whose holder may be stuck behind a kernel that never ends.
func (c *connection) lockLoading(ctx context.Context) error {
	select {
	case c.loading <- struct{}{}:
		return nil
	case <-ctx.Done():
	}
	err := c.giveUp(ctx)
	if err == nil {
		c.loading <- struct{}{}
	}
	return err
}

func (c *connection) unlockLoading() { <-c.loading }

// discard closes a connection after its fault. Lost buffers still point to it, so it drops its modules,
// which would keep older connections from being collected.
func (c *connection) discard() {
	_ = c.Close()
	c.loading <- struct{}{}
	defer c.unlockLoading()
	clear(c.modules)
}

// loadedModule is a Module's handles in one connection.
type loadedModule struct {
	handle    driver.Module
	functions map[*Kernel]*driver.Function
}

// module loads m, unless this connection has it already. It may block.
func (c *connection) module(ctx context.Context, m *Module) (*loadedModule, error) {
	if err := c.lockLoading(ctx); err != nil {
		return nil, err
	}
	defer c.unlockLoading()
	return c.moduleLocked(ctx, m)
}

func (c *connection) moduleLocked(ctx context.Context, m *Module) (*loadedModule, error) {
	if m.unloading.Load() {
		return nil, errUnloaded
	}
	if loaded := c.modules[m]; loaded != nil {
		return loaded, nil
	}
	loader := c.Device
	if m.unchecked {
		loader = c.raw
	}
	handle, err := loader.Load(ctx, m.object.Image)
	if err != nil {
		return nil, err
	}
	c.modules[m] = &loadedModule{handle: handle, functions: map[*Kernel]*driver.Function{}}
	return c.modules[m], nil
}

// function resolves k, unless this connection has it already. It may block.
func (c *connection) function(ctx context.Context, k *Kernel) (*driver.Function, error) {
	if err := c.lockLoading(ctx); err != nil {
		return nil, err
	}
	defer c.unlockLoading()
	loaded, err := c.moduleLocked(ctx, k.module)
	if err != nil {
		return nil, err
	}
	if function := loaded.functions[k]; function != nil {
		return function, nil
	}
	function := k.describe()
	if err := c.Resolve(ctx, loaded.handle, function); err != nil {
		return nil, err
	}
	loaded.functions[k] = function
	return function, nil
}

// prune drops the modules that have been unloaded. It may block.
func (c *connection) prune(ctx context.Context) error {
	if err := c.lockLoading(ctx); err != nil {
		return err
	}
	defer c.unlockLoading()
	for m := range c.modules {
		if m.unused.Load() {
			if err := c.dropLocked(ctx, m); err != nil {
				return err
			}
		}
	}
	return nil
}

// drop unloads one module from the driver. It may block.
func (c *connection) drop(ctx context.Context, m *Module) error {
	if err := c.lockLoading(ctx); err != nil {
		return err
	}
	defer c.unlockLoading()
	return c.dropLocked(ctx, m)
}

func (c *connection) dropLocked(ctx context.Context, m *Module) error {
	loaded := c.modules[m]
	if loaded == nil {
		return nil
	}
	delete(c.modules, m)
	return c.Unload(ctx, loaded.handle)
}
