package hip

import (
	"context"
	"fmt"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/finding"
	"github.com/hiploader/hiploader/internal/sys/round"
)

// Kernel is a __global__ function that is ready to launch. [Module.Kernel] finds one.
type Kernel struct {
	module      *Module
	description codeobject.Kernel

	// Device.mu guards the rest.
	conn     *connection
	function *driver.Function
	recentIn *connection    // whose recentKernels include this one
	accepted []argumentType // for each parameter, the Go type that last passed its check
	packed   []byte         // the arguments of the latest launch, without tail padding

	lastOccupancy occupancy // saves a cooperative launch a call to the driver
}

func newKernel(m *Module, description codeobject.Kernel) *Kernel {
	params := description.Params
	return &Kernel{module: m, description: description, accepted: make([]argumentType, len(params)), packed: make([]byte, codeobject.PackedSize(params))}
}

func (k *Kernel) describe() *driver.Function {
	kernel := &finding.Kernel{Kernel: k.description, ReadSource: k.module.readSource}
	if kernel.ReadSource == nil {
		kernel.ReadSource = k.module.dev.internal.ReadSource
	}
	function := &driver.Function{Name: kernel.Name, Label: kernel.Label, Owner: kernel}
	for _, p := range kernel.Params {
		function.Offsets = append(function.Offsets, uint32(p.Offset))
	}
	return function
}

// Name is the kernel's name as a person would write it.
func (k *Kernel) Name() string { return k.description.Label }

// Params describes the parameters. The caller must not change the result.
func (k *Kernel) Params() []codeobject.Param { return k.description.Params }

// bind looks the kernel up in c, unless k.function belongs to c already. It may unlock mu meanwhile.
func (k *Kernel) bind(ctx context.Context, c *connection) error {
	if k.module.unloading.Load() {
		return errUnloaded
	}
	if k.conn == c {
		return nil
	}
	var function *driver.Function
	err := k.module.dev.unlocked(func() (err error) {
		function, err = c.function(ctx, k)
		return err
	})
	switch {
	case err != nil:
		return err
	case c.fault != nil:
		return c.fault
	}
	k.conn, k.function = c, function
	return k.bind(ctx, c)
}

// Launch queues a run of the kernel, once its shape and arguments have been
// checked. An argument is a [Buffer] or [HostBuffer], nil or a [Ptr] for a
// pointer; a Go number of the parameter's size and kind; or for a struct, a Go
// struct, an array or [Bytes] of its size.
func (k *Kernel) Launch(shape Shape, args ...any) error {
	return k.launch(&shape, func(c *connection) error { return k.pack(c, args) })
}

// LaunchPacked is Launch with the arguments laid out as the members of a C
// struct, with or without tail padding. Only their total size can be checked.
func (k *Kernel) LaunchPacked(shape Shape, args []byte) error {
	const largestAlignment = 16
	return k.launch(&shape, func(*connection) error {
		if len(args) < len(k.packed) || len(args) > round.Up(len(k.packed), largestAlignment) {
			return driver.Errorf(driver.InvalidValue, "expected %d bytes of arguments, given %d", len(k.packed), len(args))
		}
		copy(k.packed, args)
		return nil
	})
}

func (k *Kernel) launch(shape *Shape, pack func(*connection) error) error {
	d, ctx := k.module.dev, context.Background()
	s, err := d.stream(shape.Stream)
	if err != nil {
		return err
	}
	return d.locked(ctx, s, func(c *connection) error {
		if err := k.bind(ctx, c); err != nil {
			return err
		}
		if err := k.module.launchable(); err != nil {
			return err
		}
		l := &d.launch
		*l = driver.Launch{Function: k.function, Cooperative: shape.Cooperative, Args: k.packed}
		if err := k.applyShape(c, shape, l); err != nil {
			return fmt.Errorf("%s: %w", k.Name(), err)
		}
		if err := pack(c); err != nil {
			return fmt.Errorf("%s: %w", k.Name(), err)
		}
		q, err := s.enqueue(c)
		if err != nil {
			return err
		}
		l.Stream = q.handle
		if err := c.Launch(l); err != nil {
			return err
		}
		q.launched, k.module.lastQueue, k.module.lastLaunch = q.last, q, q.last
		if k.recentIn != c {
			k.recentIn, c.recentKernels = c, append(c.recentKernels, k)
			k.module.ran = true
		}
		return nil
	})
}

// Occupancy returns how many blocks the whole device can run at once, if each has that many threads and
// bytes of dynamic shared memory. That is the largest grid of a cooperative launch.
func (k *Kernel) Occupancy(ctx context.Context, threads, sharedBytes int) (blocks int, err error) {
	d := k.module.dev
	if threads <= 0 || sharedBytes < 0 {
		return 0, driver.Errorf(driver.InvalidValue, "no block has %d threads and %d bytes of shared memory", threads, sharedBytes)
	}
	err = d.locked(ctx, nil, func(c *connection) (err error) {
		if err := k.bind(ctx, c); err != nil {
			return err
		}
		if threads <= k.maxThreads() && sharedBytes <= k.maxShared() {
			blocks, err = k.occupancy(ctx, c, threads, sharedBytes)
		}
		return err
	})
	return blocks, err
}

func (k *Kernel) occupancy(ctx context.Context, c *connection, threads, sharedBytes int) (int, error) {
	if last := k.lastOccupancy; last.threads != threads || last.sharedBytes != sharedBytes {
		each, err := c.Occupancy(ctx, k.function, threads, sharedBytes)
		if err != nil {
			return 0, err
		}
		k.lastOccupancy = occupancy{threads, sharedBytes, each * k.module.dev.info.Multiprocessors}
	}
	return k.lastOccupancy.blocks, nil
}

type occupancy struct{ threads, sharedBytes, blocks int }

// Limits are the most that one block of a kernel can have, and what it does have of static shared memory and, on a GPU, for each thread.
type Limits struct {
	Threads                     int
	StaticShared, DynamicShared int // bytes
	Registers, LocalBytes       int
}

// Limits returns the kernel's limits on its device.
func (k *Kernel) Limits() Limits {
	k.module.dev.mu.Lock()
	defer k.module.dev.mu.Unlock()
	return Limits{Threads: k.maxThreads(), StaticShared: k.function.StaticShared, DynamicShared: k.maxShared(), Registers: k.function.Registers, LocalBytes: k.function.LocalBytes}
}

// LoweredName is the kernel's name in its code object.
func (k *Kernel) LoweredName() string { return k.description.Name }
