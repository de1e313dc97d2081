package remote

import (
	"cmp"
	"context"
	"errors"
	"math/bits"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/pool"
	"github.com/hiploader/hiploader/internal/ring"
)

// One thread copies ordinary memory at a fraction of the bus's speed, so a copy
// is cut into chunks, which several threads move through pinned buffers.
const (
	maxStagingBuffers  = 32
	stagingBufferBytes = 2 << 20
	minChunkBytes      = 256 << 10
	// A copy is cut for this many threads, which fill the bus on the way up. On
	// the way down each waits for its chunk, so a long copy gains from more.
	uploaders, downloaders = 8, 14
	// smallBufferBytes keeps a program that copies little from pinning much.
	smallBufferBytes = ring.MaxPayload
)

// staging holds the pinned buffers. They are made as copies need them.
type staging struct {
	inUse sync.RWMutex  // read-locked by each copy, so that closing waits for them
	seats chan struct{} // one for each buffer that a copier holds

	mu   sync.Mutex
	idle []*stagingBuffer // not held by a copier, though the device may still be reading them
	made int
}

type stagingBuffer struct {
	driver.HostMemory
	ticket *ticket // answered once the device is done with it
}

func (c *client) Upload(ctx context.Context, s driver.Stream, dst driver.Ptr, src []byte) error {
	if len(src) <= ring.MaxPayload {
		return c.pushWithin(ctx, ring.Command{Op: opUpload, Stream: uint32(s), A: uint64(dst)}, src)
	}
	return c.inChunks(ctx, src, uploaders, func(b *stagingBuffer, offset int, chunk []byte) error {
		if c.info.Backend == driver.CPU {
			copy(b.Bytes, chunk)
		} else {
			copyPastCache(b.Bytes, chunk)
		}
		return c.transfer(ctx, b, s, dst+driver.Ptr(offset), b.Ptr, len(chunk))
	})
}

func (c *client) Download(ctx context.Context, s driver.Stream, dst []byte, src driver.Ptr) error {
	return c.inChunks(ctx, dst, downloaders, func(b *stagingBuffer, offset int, chunk []byte) error {
		if err := c.transfer(ctx, b, s, b.Ptr, src+driver.Ptr(offset), len(chunk)); err != nil {
			return err
		}
		if err := c.await(ctx, b.ticket); err != nil {
			return err
		}
		copy(chunk, b.Bytes)
		return nil
	})
}

func (c *client) transfer(ctx context.Context, b *stagingBuffer, s driver.Stream, dst, src driver.Ptr, bytes int) error {
	if err := c.pushWithin(ctx, copyCommand(s, dst, src, bytes), nil); err != nil {
		return err
	}
	return c.request(ctx, b.ticket, waitCommand(s))
}

// inChunks calls move on each chunk of memory, with a buffer that nothing else is using.
func (c *client) inChunks(ctx context.Context, memory []byte, copiers int, move func(b *stagingBuffer, offset int, chunk []byte) error) error {
	c.staging.inUse.RLock()
	defer c.staging.inUse.RUnlock()
	copiers = min(copiers, runtime.GOMAXPROCS(0))
	chunkBytes := min(max(pool.RoundUp((len(memory)-1)/min(copiers, uploaders)+1, os.Getpagesize()), minChunkBytes), stagingBufferBytes)
	moveChunk := func(offset int) error {
		chunk := memory[offset:min(offset+chunkBytes, len(memory))]
		b, err := c.takeBuffer(ctx, len(chunk))
		if err != nil {
			return err
		}
		defer c.returnBuffer(b)
		return move(b, offset, chunk)
	}
	if len(memory) <= chunkBytes {
		return moveChunk(0)
	}

	var claimed atomic.Int64
	copier := func() error {
		for {
			offset := int(claimed.Add(int64(chunkBytes))) - chunkBytes
			if offset >= len(memory) {
				return nil
			}
			if err := ctx.Err(); err != nil {
				return c.timeOut(err)
			}
			if err := moveChunk(offset); err != nil {
				return err
			}
		}
	}
	var others errgroup.Group
	for range min(copiers, (len(memory)+chunkBytes-1)/chunkBytes) - 1 {
		others.Go(copier)
	}
	err := copier()
	return cmp.Or(others.Wait(), err)
}

// takeBuffer returns a buffer of at least that size which the device is done with.
func (c *client) takeBuffer(ctx context.Context, bytes int) (*stagingBuffer, error) {
	if _, err := receive(ctx, c, c.staging.seats); err != nil {
		return nil, err
	}
	b := c.pickBuffer(bytes)
	err := c.await(ctx, b.ticket)
	if err == nil && len(b.Bytes) < bytes {
		err = c.growBuffer(ctx, b, bytes)
	}
	if err != nil {
		c.returnBuffer(b)
		return nil, err
	}
	return b, nil
}

// pickBuffer prefers the latest that is ready, which is still in cache; then a
// new one; then the one that has been busy longest.
func (c *client) pickBuffer(bytes int) *stagingBuffer {
	s := &c.staging
	s.mu.Lock()
	defer s.mu.Unlock()
	index := len(s.idle) - 1
	for index >= 0 && (len(s.idle[index].Bytes) < bytes || !s.idle[index].ticket.answered()) {
		index--
	}
	if index < 0 && s.made < min(maxStagingBuffers, 2*runtime.GOMAXPROCS(0)) || len(s.idle) == 0 {
		s.made++
		return &stagingBuffer{ticket: &c.replies.tickets[s.made-1]}
	}
	index = max(index, 0)
	b := s.idle[index]
	s.idle = slices.Delete(s.idle, index, index+1)
	return b
}

func (c *client) growBuffer(ctx context.Context, b *stagingBuffer, bytes int) (err error) {
	if err := c.emptyBuffer(b); err != nil {
		return err
	}
	b.HostMemory, err = c.AllocHost(ctx, max(smallBufferBytes, 1<<bits.Len(uint(bytes-1))))
	return err
}

func (c *client) emptyBuffer(b *stagingBuffer) error {
	memory := b.HostMemory
	if b.HostMemory = (driver.HostMemory{}); memory.Bytes == nil {
		return nil
	}
	return c.FreeHost(memory)
}

func (c *client) returnBuffer(b *stagingBuffer) {
	c.staging.mu.Lock()
	c.staging.idle = append(c.staging.idle, b)
	c.staging.mu.Unlock()
	c.staging.seats <- struct{}{}
}

func (s *staging) init() {
	s.seats = make(chan struct{}, maxStagingBuffers)
	for range maxStagingBuffers {
		s.seats <- struct{}{}
	}
}

func (c *client) closeStaging() (err error) {
	c.staging.inUse.Lock()
	defer c.staging.inUse.Unlock()
	for _, b := range c.staging.idle {
		err = errors.Join(err, c.emptyBuffer(b))
	}
	return err
}
