package hip

import (
	"cmp"
	"context"
	"errors"
	"unsafe"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

// Upload makes a buffer that holds a copy of values.
func Upload[T any](ctx context.Context, d *Device, values []T) (*Buffer[T], error) {
	b, err := Alloc[T](ctx, d, len(values))
	if err != nil {
		return nil, err
	}
	if err := b.Upload(ctx, values); err != nil {
		return nil, errors.Join(err, b.Free())
	}
	return b, nil
}

// Upload overwrites the buffer with src, which must have its length and may be changed as soon as Upload
// returns. If ctx is cancelled meanwhile, the contents of the buffer are undefined.
func (b *Buffer[T]) Upload(ctx context.Context, src []T) error {
	if err := b.sameLength(len(src)); err != nil {
		return err
	}
	bytes := asBytes(src)
	return b.run(ctx, overwriting, func(q *queue, dst Ptr) error {
		if pinned, ok := q.conn.pinnedAddress(bytes); ok {
			if err := q.conn.Copy(q.handle, dst, pinned, len(bytes)); err != nil {
				return err
			}
			return q.wait(ctx)
		}
		// If another goroutine waits for the stream meanwhile, that wait does not cover the later chunks.
		defer q.noteQueued()
		return q.blocking(func() error { return q.conn.Upload(ctx, q.handle, dst, bytes) })
	})
}

// Download waits for earlier work, and returns the buffer's contents.
func (b *Buffer[T]) Download(ctx context.Context) ([]T, error) {
	values := make([]T, b.Len())
	if err := b.DownloadTo(ctx, values); err != nil {
		return nil, err
	}
	return values, nil
}

// DownloadTo is Download into dst, which must have the buffer's length. Nothing is written to dst after
// DownloadTo has returned, even if it fails.
func (b *Buffer[T]) DownloadTo(ctx context.Context, dst []T) error {
	if err := b.sameLength(len(dst)); err != nil {
		return err
	}
	if ctx.Err() != nil {
		return b.block.dev.bounded(ctx, cmp.Or(b.stream, b.block.dev.defaultStream).wait)
	}
	bytes := asBytes(dst)
	return b.run(ctx, reading, func(q *queue, src Ptr) error {
		if err := q.download(ctx, bytes, src); err != nil {
			return err
		}
		return q.conn.takeCaught(q)
	})
}

// CopyFrom queues a copy of src, which must have the same length and not overlap b.
func (b *Buffer[T]) CopyFrom(src *Buffer[T]) error {
	if src.missing() {
		return errNoBuffer
	}
	if err := b.sameLength(src.Len()); err != nil {
		return err
	}
	if b.block == src.block && b.offset < src.offset+src.bytes && src.offset < b.offset+b.bytes {
		return driver.Errorf(driver.InvalidValue, "the source and the destination of a copy overlap")
	}
	ctx := context.Background()
	return b.onStream(ctx, func(q *queue) error {
		from, err := src.address(ctx, b.block.dev, q.conn, reading)
		if err != nil {
			return err
		}
		return b.enqueue(ctx, q, overwriting, func(q *queue, dst Ptr) error { return q.conn.Copy(q.handle, dst, from, b.bytes) })
	})
}

// Fill queues an operation that sets every byte to value.
func (b *Buffer[T]) Fill(value byte) error {
	if b.missing() {
		return errNoBuffer
	}
	return b.run(context.Background(), overwriting, func(q *queue, dst Ptr) error {
		return q.conn.Fill(q.handle, dst, value, b.bytes)
	})
}

func (b *Buffer[T]) sameLength(n int) error {
	switch {
	case b.missing():
		return errNoBuffer
	case n != b.Len():
		return driver.Errorf(driver.InvalidValue, "the buffer has %d elements, and the other side of the copy has %d", b.Len(), n)
	}
	return nil
}

// run runs one operation on s, in its stream.
func (s *span) run(ctx context.Context, use access, operate func(*queue, Ptr) error) error {
	return s.onStream(ctx, func(q *queue) error { return s.enqueue(ctx, q, use, operate) })
}

// onStream runs work with mu held, on the queue of the span's stream.
func (s *span) onStream(ctx context.Context, work func(*queue) error) error {
	d := s.block.dev
	stream, err := d.stream(s.stream)
	if err != nil {
		return err
	}
	return d.locked(ctx, stream, func(c *connection) error {
		q, err := stream.ordered(c)
		if err != nil {
			return err
		}
		return work(q)
	})
}

// enqueue runs the operation. It must come after every other check, since it marks a global as
// overwritten.
func (s *span) enqueue(ctx context.Context, q *queue, use access, operate func(*queue, Ptr) error) error {
	ptr, err := s.address(ctx, s.block.dev, q.conn, use)
	if err != nil {
		return err
	}
	q.noteQueued()
	copies := s.block.activeCopies()
	copies.retain()
	defer copies.release()
	switch {
	case s.bytes > 0:
		return operate(q, ptr)
	case use == reading:
		return q.wait(ctx)
	}
	return nil
}

// download copies from the device to dst. It has just been noted as queued.
//
// A copy straight into pinned memory cannot be taken back, so a call that can be
// cancelled must not queue one behind a kernel. It waits for the kernel first or, if
// that second wait would cost more than an extra copy, treats dst as ordinary memory.
func (q *queue) download(ctx context.Context, dst []byte, src Ptr) error {
	const smallBytes = 64 << 10
	c := q.conn
	pinned, direct := c.pinnedAddress(dst)
	if behindWork := len(c.busy) > 1 || q.finished < q.last-1; direct && behindWork && ctx.Done() != nil {
		if direct = len(dst) > smallBytes; direct {
			if err := q.waitForTurn(ctx); err != nil {
				return err
			}
			q.noteQueued()
			pinned, direct = c.pinnedAddress(dst) // another goroutine may have freed it
		}
	}
	if !direct {
		err := q.synchronizing(func() error { return c.Download(ctx, q.handle, dst, src) })
		if err != nil {
			q.noteQueued() // the device may still be reading src
		}
		return err
	}
	if err := c.Copy(q.handle, pinned, src, len(dst)); err != nil {
		return err
	}
	err := q.wait(ctx)
	if err == nil || !errors.Is(err, ctx.Err()) {
		return err
	}
	// The copy has begun, and must end before the caller has dst back.
	rest := context.Background()
	if deadline, ok := ctx.Deadline(); ok && errors.Is(err, context.Canceled) {
		var cancel context.CancelFunc
		rest, cancel = context.WithDeadline(rest, deadline)
		defer cancel()
	}
	return cmp.Or(q.wait(rest), err)
}

// pinnedAddress returns the device's address of memory, if that lies in a HostBuffer.
func (c *connection) pinnedAddress(memory []byte) (Ptr, bool) {
	address := dl.Address(memory)
	host, ok := c.pinned.Find(uint64(address), len(memory))
	return host.Ptr + Ptr(address-dl.Address(host.Bytes)), ok
}

func asBytes[T any](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*sizeOf[T]())
}
