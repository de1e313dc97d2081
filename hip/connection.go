package hip

import (
	"context"
	"errors"
	"sync"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/checked"
	"github.com/hiploader/hiploader/internal/device/pool"
	"github.com/hiploader/hiploader/internal/device/spans"
)

// connection is one opening of the driver, with all the state that a reset discards. Device.mu guards its
// fields, except that loading guards modules.
type connection struct {
	driver.Device
	raw       driver.Device // without checked mode
	interrupt func(cause error)

	fault    *Fault
	reported bool // whether a caller has been given the fault

	// clock counts queued operations, so that "before" has a meaning across streams.
	clock uint64
	busy  []*queue
	// otherStreamsAhead says that another stream has work which the default stream does not yet wait for.
	otherStreamsAhead bool
	// recentKernels are those launched since the device was last seen idle. A fault names them.
	recentKernels []*Kernel

	pool             *pool.Pool
	pendingFrees     []freedBlock
	pendingFreeBytes int
	pinned           spans.Index[driver.HostMemory]

	loading sync.Mutex
	modules map[*Module]*loadedModule
}

func (d *Device) connect(ctx context.Context) (*connection, error) {
	opened, err := d.dial(ctx)
	if err != nil {
		return nil, err
	}
	c := &connection{
		Device:    opened,
		raw:       opened,
		interrupt: func(error) {},
		pinned:    spans.New[driver.HostMemory](),
		modules:   map[*Module]*loadedModule{},
	}
	if interrupter, ok := opened.(driver.Interrupter); ok {
		c.interrupt = interrupter.Interrupt
	}
	if d.options.Checked {
		if c.Device, err = checked.New(ctx, opened, d.internal.LaunchRecord); err != nil {
			return nil, errors.Join(err, opened.Close())
		}
	}
	c.pool = pool.New(c.Free)
	return c, nil
}

// interruptAt interrupts the driver if ctx ends before stop is called. It is for calls that take no
// context.
func (c *connection) interruptAt(ctx context.Context) (stop func() bool) {
	return context.AfterFunc(ctx, func() { c.interrupt(ctx.Err()) })
}

// lockLoading takes c.loading, whose holder may be stuck behind a kernel that never ends.
func (c *connection) lockLoading(ctx context.Context) {
	if !c.loading.TryLock() {
		defer c.interruptAt(ctx)()
		c.loading.Lock()
	}
}

// discard closes a connection after its fault. Lost buffers still point to it, so it drops its modules,
// which would keep older connections from being collected.
func (c *connection) discard() {
	_ = c.Close()
	c.loading.Lock()
	defer c.loading.Unlock()
	clear(c.modules)
}

// loadedModule is a Module's handles in one connection.
type loadedModule struct {
	handle    driver.Module
	functions map[*Kernel]*driver.Function
}

// module loads m, unless this connection has it already. It may block.
func (c *connection) module(ctx context.Context, m *Module) (*loadedModule, error) {
	c.lockLoading(ctx)
	defer c.loading.Unlock()
	return c.moduleLocked(ctx, m)
}

func (c *connection) moduleLocked(ctx context.Context, m *Module) (*loadedModule, error) {
	if m.unloading.Load() {
		return nil, errUnloaded
	}
	if loaded := c.modules[m]; loaded != nil {
		return loaded, nil
	}
	handle, err := c.Load(ctx, m.object.Image)
	if err != nil {
		return nil, err
	}
	c.modules[m] = &loadedModule{handle: handle, functions: map[*Kernel]*driver.Function{}}
	return c.modules[m], nil
}

// function resolves k, unless this connection has it already. It may block.
func (c *connection) function(ctx context.Context, k *Kernel) (*driver.Function, error) {
	c.lockLoading(ctx)
	defer c.loading.Unlock()
	loaded, err := c.moduleLocked(ctx, k.module)
	if err != nil {
		return nil, err
	}
	if function := loaded.functions[k]; function != nil {
		return function, nil
	}
	function := describe(k.description)
	if err := c.Resolve(ctx, loaded.handle, function); err != nil {
		return nil, err
	}
	loaded.functions[k] = function
	return function, nil
}

// prune drops the modules that have been unloaded. It may block.
func (c *connection) prune(ctx context.Context) error {
	c.lockLoading(ctx)
	defer c.loading.Unlock()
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
	c.lockLoading(ctx)
	defer c.loading.Unlock()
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
