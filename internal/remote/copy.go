package remote

import (
	"cmp"
	"context"
	"os"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/pool"
	"github.com/hiploader/hiploader/internal/ring"
)

// One thread copies ordinary memory at a fraction of the bus's speed, so a copy
// is cut into chunks, which several threads move through pinned buffers.
const (
	uploaders, downloaders = 8, 12
	minChunkBytes          = 256 << 10
)

// chunks is memory cut up for several threads, which claim its parts in order.
type chunks struct {
	memory         []byte
	each           int // bytes
	count, copiers int
	claimed        atomic.Int64
}

func cut(memory []byte, copiers int) *chunks {
	copiers = min(copiers, runtime.GOMAXPROCS(0))
	each := pool.RoundUp((len(memory)-1)/copiers+1, os.Getpagesize())
	each = min(max(each, minChunkBytes), stagingBufferBytes, len(memory))
	count := (len(memory)-1)/each + 1
	return &chunks{memory: memory, each: each, count: count, copiers: min(copiers, count)}
}

// claim returns the next chunk, or none.
func (p *chunks) claim() (chunk []byte, offset driver.Ptr) {
	start := min((int(p.claimed.Add(1))-1)*p.each, len(p.memory))
	return p.memory[start:min(start+p.each, len(p.memory))], driver.Ptr(start)
}

// together runs copier on that many goroutines, of which the caller's is one.
func together(copiers int, copier func() error) error {
	if copiers == 1 {
		return copier()
	}
	var others errgroup.Group
	for range copiers - 1 {
		others.Go(copier)
	}
	err := copier()
	return cmp.Or(others.Wait(), err)
}

// transfer queues a copy from or to b, whose ticket is answered when that has finished.
func (c *client) transfer(ctx context.Context, b *stagingBuffer, s driver.Stream, dst, src driver.Ptr, bytes int) error {
	// A copy that never has to sleep would not otherwise see its deadline.
	if err := ctx.Err(); err != nil {
		return c.timeOut(err)
	}
	if err := c.pushWithin(ctx, copyCommand(s, dst, src, bytes), nil); err != nil {
		return err
	}
	return c.request(ctx, b.ticket, waitCommand(s))
}

func (c *client) Upload(ctx context.Context, s driver.Stream, dst driver.Ptr, src []byte) error {
	if len(src) <= ring.MaxPayload {
		return c.pushWithin(ctx, ring.Command{Op: opUpload, Stream: uint32(s), A: uint64(dst)}, src)
	}
	c.staging.inUse.RLock()
	defer c.staging.inUse.RUnlock()
	parts := cut(src, uploaders)
	return together(parts.copiers, func() error {
		for chunk, offset := parts.claim(); len(chunk) > 0; chunk, offset = parts.claim() {
			if err := c.uploadChunk(ctx, s, dst+offset, chunk); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *client) uploadChunk(ctx context.Context, s driver.Stream, dst driver.Ptr, chunk []byte) error {
	b, err := c.takeBuffer(ctx, len(chunk))
	if err != nil {
		return err
	}
	defer c.returnBuffer(b)
	if c.info.Backend == driver.CPU {
		copy(b.Bytes, chunk)
	} else {
		copyPastCache(b.Bytes, chunk)
	}
	return c.transfer(ctx, b, s, dst, b.Ptr, len(chunk))
}

// arrival is a chunk on its way into a buffer.
type arrival struct {
	buffer *stagingBuffer
	chunk  []byte
	err    error
}

// Download asks for chunks ahead of the threads that copy them out, so that the
// bus is busy while they wake and while they copy.
func (c *client) Download(ctx context.Context, s driver.Stream, dst []byte, src driver.Ptr) error {
	c.staging.inUse.RLock()
	defer c.staging.inUse.RUnlock()
	parts := cut(dst, downloaders)
	arrivals := make(chan arrival, min(2*parts.copiers, parts.count))
	fetchInto := func(b *stagingBuffer) {
		chunk, offset := parts.claim()
		if len(chunk) == 0 {
			c.returnBuffer(b)
			return
		}
		arrivals <- arrival{b, chunk, c.transfer(ctx, b, s, b.Ptr, src+offset, len(chunk))}
	}

	b, err := c.takeBuffer(ctx, parts.each)
	if err != nil {
		return err
	}
	for b != nil {
		if fetchInto(b); len(arrivals) == cap(arrivals) {
			break
		}
		// One buffer is enough to go on with, and a fault shows again below.
		b, _ = c.takeAnotherBuffer(ctx, parts.each)
	}

	var collected atomic.Int64
	return together(parts.copiers, func() (err error) {
		// After a fault every step fails at once, and going on hands the buffers back.
		for int(collected.Add(1)) <= parts.count {
			next := <-arrivals
			if next.err == nil {
				next.err = c.await(ctx, next.buffer.ticket)
			}
			if err = cmp.Or(err, next.err); err == nil {
				copy(next.chunk, next.buffer.Bytes)
			}
			fetchInto(next.buffer)
		}
		return err
	})
}
