package remote

import (
	"cmp"
	"context"
	"os"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/ring"
	"github.com/hiploader/hiploader/internal/sys/cacheline"
	"github.com/hiploader/hiploader/internal/sys/round"
)

// One thread copies ordinary memory at a fraction of the bus's speed, so a copy
// is cut into chunks, which several threads move through pinned buffers.
const (
	// Each chunk costs a GPU about 5 us, besides its bytes.
	minChunkBytes       = 256 << 10
	uploaders           = 8
	maxUploadChunkBytes = 2 << 20
)

// chunks is memory cut up for several threads, which claim its parts in order.
type chunks struct {
	memory  []byte
	each    int // bytes
	claimed atomic.Int64
}

// split divides memory into that many chunks, unless they would be too small or too large.
func split(memory []byte, count, maxChunkBytes int) *chunks {
	each := round.Up(round.Units(len(memory), count), os.Getpagesize())
	return &chunks{memory: memory, each: min(max(each, minChunkBytes), maxChunkBytes, len(memory))}
}

func (p *chunks) count() int { return round.Units(len(p.memory), p.each) }

// claim returns the next chunk, or none.
func (p *chunks) claim() (chunk []byte, offset driver.Ptr) {
	start := min((int(p.claimed.Add(1))-1)*p.each, len(p.memory))
	return p.memory[start:min(start+p.each, len(p.memory))], driver.Ptr(start)
}

// inParallel runs copier on that many goroutines, one of which is the caller's.
func (c *client) inParallel(copiers int, copier func() error) error {
	if copiers = min(copiers, runtime.GOMAXPROCS(0)); copiers == 1 {
		return copier()
	}
	var others errgroup.Group
	var working atomic.Int32
	for range copiers - 1 {
		others.Go(func() error {
			working.Add(1)
			defer working.Add(-1)
			return copier()
		})
	}
	err := copier()
	// The others are about to finish, so spinning is quicker than sleeping.
	c.replies.spinner.Until(func() bool { return working.Load() == 0 })
	return cmp.Or(others.Wait(), err)
}

// transfer queues a copy from or to b, whose ticket is answered when that has finished.
func (c *client) transfer(ctx context.Context, b *stagingBuffer, s driver.Stream, dst, src driver.Ptr, bytes int) error {
	// A copy that never has to sleep would not otherwise see its context end. This also
	// keeps a cancelled download from reusing a ticket that has yet to be answered.
	if ctx.Err() != nil {
		return c.giveUp(ctx)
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
	parts := split(src, uploaders, maxUploadChunkBytes)
	return c.inParallel(min(uploaders, parts.count()), func() error {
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
		cacheline.CopyNonTemporal(b.Bytes, chunk) // a GPU reads at half the speed from lines that are still in several cores' caches
	}
	return c.transfer(ctx, b, s, dst, b.Ptr, len(chunk))
}
