package hip

import (
	"context"
	"math/bits"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/pool"
	"github.com/hiploader/hiploader/internal/sys/round"
)

// With more freed memory than this still in use by queued work, an allocation waits for the device.
const (
	maxPendingFreeBytes = 256 << 20
	maxPendingFrees     = 4096
)

// freedBlock is memory that work queued before it was freed may still use.
type freedBlock struct {
	ptr   Ptr
	bytes int
	at    uint64 // the connection's clock
}

// sizeClass rounds up by at most an eighth, and at most 2 MiB, so that near sizes share blocks.
func sizeClass(bytes int) int {
	step := 1 << bits.Len(uint(bytes)) / 16
	return round.Up(max(bytes, 1), min(max(step, driver.Alignment), 2<<20))
}

func (d *Device) allocate(ctx context.Context, c *connection, bytes int) (Ptr, error) {
	alloc := func(ctx context.Context, bytes int) (ptr Ptr, err error) {
		err = d.unlocked(func() (err error) {
			ptr, err = c.Alloc(ctx, bytes)
			return err
		})
		return ptr, err
	}
	if d.options.Checked {
		return alloc(ctx, bytes) // checked mode needs the exact size, and has its own pool
	}

	if c.pendingFreeBytes > maxPendingFreeBytes || len(c.pendingFrees) > maxPendingFrees {
		if err := d.drain(ctx, c); err != nil {
			return 0, err
		}
	}
	if err := c.recycle(); err != nil {
		return 0, err
	}
	class := sizeClass(bytes)
	if ptr, ok := c.pool.Take(class); ok {
		return ptr, nil
	}
	return pool.Allocate(ctx, class, alloc, func() error {
		if err := d.drain(ctx, c); err != nil {
			return err
		}
		if err := c.recycle(); err != nil {
			return err
		}
		return c.pool.Drain()
	})
}

func (d *Device) deallocate(c *connection, ptr Ptr, bytes int) error {
	if d.options.Checked {
		// Checked mode verifies the buffer once more, and the next wait must cover that.
		if _, err := d.defaultStream.enqueue(c); err != nil {
			return err
		}
		return c.Free(ptr)
	}
	class := sizeClass(bytes)
	c.pendingFrees = append(c.pendingFrees, freedBlock{ptr, class, c.clock})
	c.pendingFreeBytes += class
	return c.recycle()
}

// recycle moves to the pool the freed blocks that no queued work can still use.
func (c *connection) recycle() error {
	safe := c.clock
	for _, q := range c.busy {
		safe = min(safe, q.finished)
	}
	for len(c.pendingFrees) > 0 && c.pendingFrees[0].at <= safe {
		freed := c.pendingFrees[0]
		c.pendingFrees = c.pendingFrees[1:]
		c.pendingFreeBytes -= freed.bytes
		if err := c.pool.Put(freed.ptr, freed.bytes); err != nil {
			return err
		}
	}
	return nil
}
