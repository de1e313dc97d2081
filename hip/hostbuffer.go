package hip

import (
	"context"
	"errors"
	"unsafe"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

// HostBuffer is an array of T in pinned (page-locked) host memory, made by [AllocHost]. Copies from and to
// Data, or any part of it, run at the full speed of the bus. A kernel can also take the HostBuffer itself
// as a T*.
type HostBuffer[T any] struct {
	span
	// Data must not be used after Free.
	Data   []T
	memory driver.HostMemory
}

// AllocHost makes a pinned buffer of n elements, which are zero.
func AllocHost[T any](ctx context.Context, d *Device, n int) (*HostBuffer[T], error) {
	bytes, err := arrayBytes[T](n)
	if err != nil {
		return nil, err
	}
	h := &HostBuffer[T]{}
	err = d.locked(ctx, d.defaultStream, func(c *connection) error {
		err := d.unlocked(func() (err error) {
			h.memory, err = c.AllocHost(ctx, max(bytes, 1))
			return err
		})
		if err == nil {
			c.pinned.Add(uint64(dl.Address(h.memory.Bytes)), bytes, h.memory)
			h.span = (&block{dev: d, conn: c, ptr: h.memory.Ptr, bytes: bytes}).whole()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	h.Data = unsafe.Slice(dl.Pointer[T](dl.Address(h.memory.Bytes)), n)
	return h, nil
}

// Free waits for queued work, and releases the memory. It is needed even after
// the device is closed. A second Free does nothing, nor does that of a nil buffer.
// If it returns ctx's own error, the memory is still in use: call it again.
func (h *HostBuffer[T]) Free(ctx context.Context) error {
	if h == nil || h.block == nil {
		return nil
	}
	d, c := h.block.dev, h.block.conn
	ended, err := d.lockToRelease(ctx)
	if err != nil {
		return err
	}
	defer d.mu.Unlock()
	if h.memory.Bytes == nil {
		return nil
	}
	h.block.freed = true // before the wait, so that nothing is queued behind it
	c.pinned.Remove(uint64(dl.Address(h.memory.Bytes)))
	if d.conn.Load() == c && c.fault == nil {
		if err = d.drain(ctx, c); err != nil {
			err = d.explain(ctx, c, d.defaultStream, err)
		}
	}
	memory := h.memory
	if stillInUse := err != nil && c.fault == nil && !d.closed(); stillInUse || memory.Bytes == nil {
		return err
	}
	h.memory, h.Data = driver.HostMemory{}, nil
	if !ended {
		defer context.AfterFunc(ctx, func() { _ = c.giveUp(ctx) })() // a GPU unpins only between kernels
	}
	return errors.Join(err, d.unlocked(func() error { return c.FreeHost(memory) }))
}
