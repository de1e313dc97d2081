package remote

import (
	"cmp"
	"context"
	"os"
	"sync/atomic"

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

	// Up to this size a GPU's driver is quicker at staging an upload itself.
	maxInlineUpload = 32 << 10
	// Up to this size, all threads stage each chunk together.
	maxSharedUpload  = 8 << 20
	sharedChunkBytes = 1 << 20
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
	if len(src) <= maxInlineUpload || len(src) <= ring.MaxPayload && c.info.Backend == driver.CPU {
		return c.pushWithin(ctx, ring.Command{Op: opUpload, Stream: uint32(s), A: uint64(dst)}, src)
	}
	c.staging.inUse.RLock()
	defer c.staging.inUse.RUnlock()
	// In a large upload each thread stages chunks of its own. A smaller one has too few, so all share each chunk.
	parts, threadsPerChunk := split(src, uploaders, maxUploadChunkBytes), 1
	if len(src) <= maxSharedUpload {
		parts, threadsPerChunk = &chunks{memory: src, each: sharedChunkBytes}, uploaders
	}
	return c.inParallel(min(uploaders/threadsPerChunk, parts.count()), func() error {
		for chunk, offset := parts.claim(); len(chunk) > 0; chunk, offset = parts.claim() {
			if err := c.uploadChunk(ctx, s, dst+offset, chunk, threadsPerChunk); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *client) uploadChunk(ctx context.Context, s driver.Stream, dst driver.Ptr, chunk []byte, threads int) error {
	b, err := c.takeBuffer(ctx, len(chunk))
	if err != nil {
		return err
	}
	defer c.returnBuffer(b)
	pieces := &chunks{memory: chunk, each: minPieceBytes}
	err = c.inParallel(min(threads, pieces.count()), func() error {
		for piece, offset := pieces.claim(); len(piece) > 0; piece, offset = pieces.claim() {
			if c.info.Backend == driver.CPU {
				copy(b.Bytes[offset:], piece)
			} else {
				cacheline.CopyNonTemporal(b.Bytes[offset:], piece) // a GPU reads at half the speed from lines that are still in several cores' caches
			}
		}
		return nil
	})
	return cmp.Or(err, c.transfer(ctx, b, s, dst, b.Ptr, len(chunk)))
}
