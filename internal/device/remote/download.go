package remote

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sys/round"
)

// A download crosses the bus in a few large chunks, which are requested well ahead. All threads share the
// work of copying each chunk out of its staging buffer, so little is left to do when the last arrives.
const (
	fewestChunks          = 6
	chunksAhead           = 8
	maxDownloadChunkBytes = 4 << 20
	piecesPerChunk        = 6
	minPieceBytes         = 64 << 10
	downloaders           = 12
	// bytesPerDownloader is enough work to be worth waking a thread for.
	bytesPerDownloader = 700 << 10
)

// stagedChunk is a chunk that the device is copying into a staging buffer.
type stagedChunk struct {
	buffer *stagingBuffer
	err    error
	left   atomic.Int64 // bytes not yet copied out
}

// piece is one thread's share of a stagedChunk.
type piece struct {
	*stagedChunk
	dst, src []byte
}

func (c *client) Download(ctx context.Context, s driver.Stream, dst []byte, src driver.Ptr) error {
	defer c.flushOutput(ctx)
	c.staging.inUse.RLock()
	defer c.staging.inUse.RUnlock()
	parts := split(dst, fewestChunks, maxDownloadChunkBytes)
	ahead := min(chunksAhead, parts.count())
	pieceBytes := round.Up(round.Units(parts.each, piecesPerChunk), minPieceBytes)
	pieces := make(chan piece, ahead*round.Units(parts.each, pieceBytes))
	var unqueued atomic.Int64
	unqueued.Store(int64(len(dst)))
	fetchInto := func(b *stagingBuffer) {
		chunk, offset := parts.claim()
		if len(chunk) == 0 {
			c.returnBuffer(b)
			return
		}
		next := &stagedChunk{buffer: b, err: c.transfer(ctx, b, s, b.Ptr, src+offset, len(chunk))}
		next.left.Store(int64(len(chunk)))
		staged := b.Bytes
		for part := range slices.Chunk(chunk, pieceBytes) {
			pieces <- piece{next, part, staged}
			staged = staged[len(part):]
		}
		if unqueued.Add(-int64(len(chunk))) == 0 {
			close(pieces)
		}
	}

	b, err := c.takeBuffer(ctx, parts.each)
	if err != nil {
		return err
	}
	for b != nil {
		fetchInto(b)
		if ahead--; ahead == 0 {
			break
		}
		// One buffer is enough to go on with, and a fault shows again below.
		b, _ = c.takeAnotherBuffer(ctx, parts.each)
	}

	return c.inParallel(min(downloaders, round.Units(len(dst), bytesPerDownloader)), func() (err error) {
		// After an error every step fails at once, and going on hands the buffers back.
		for next := range pieces {
			if err = cmp.Or(err, next.err); err == nil {
				err = c.await(ctx, next.buffer.ticket)
			}
			if err == nil {
				copy(next.dst, next.src)
			}
			if next.left.Add(-int64(len(next.dst))) == 0 {
				fetchInto(next.buffer)
			}
		}
		return err
	})
}
