package hip

import (
	"context"
	"fmt"

	"github.com/hiploader/hiploader/hip/driver"
)

// Borrow makes a Buffer of memory that native code in this process owns, and
// that the device reaches at ptr. Nothing is checked, and it must not be freed.
func (d *Device) Borrow(ptr Ptr, bytes int) *Buffer[byte] {
	b := &block{dev: d, conn: d.conn.Load(), ptr: ptr, bytes: bytes}
	return &Buffer[byte]{b.whole()}
}

// LaunchForeign is LaunchPacked, without tail padding, on a stream that native
// code in this process got from the vendor's runtime. That code waits for the
// kernel: the Device knows nothing of it, and checked mode does not apply.
func (k *Kernel) LaunchForeign(shape Shape, stream driver.Stream, args []byte) error {
	ctx := context.Background()
	return k.module.dev.locked(ctx, nil, func(c *connection) error {
		if err := k.bind(ctx, c); err != nil {
			return err
		}
		if len(args) != k.argBytes {
			return driver.Errorf(driver.InvalidValue, "%s: expected %d bytes of arguments, given %d", k.Name(), k.argBytes, len(args))
		}
		l := &driver.Launch{Function: k.function, Stream: stream, Cooperative: shape.Cooperative, Args: args}
		if err := k.fit(c, &shape, l); err != nil {
			return fmt.Errorf("%s: %w", k.Name(), err)
		}
		return c.unguarded.Launch(l)
	})
}

// Limits bound one block of a kernel.
type Limits struct {
	Threads                     int
	StaticShared, DynamicShared int // bytes
}

// Limits is the most that one block of the kernel can have on its device.
func (k *Kernel) Limits() Limits {
	k.module.dev.mu.Lock()
	defer k.module.dev.mu.Unlock()
	return Limits{Threads: k.maxThreads(), StaticShared: k.function.StaticShared, DynamicShared: k.maxShared()}
}

// LoweredName is the kernel's name in its code object.
func (k *Kernel) LoweredName() string { return k.description.Name }
