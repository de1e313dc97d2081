package remote

import (
	"context"
	"errors"
	"math/bits"
	"runtime"
	"slices"
	"sync"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/ring"
)

const (
	maxStagingBuffers = 32
	// smallBufferBytes keeps a program that copies little from pinning much.
	smallBufferBytes = ring.MaxPayload
)

// staging is the pool of pinned buffers through which copies to and from ordinary memory pass. They are
// made as copies need them.
type staging struct {
	inUse   sync.RWMutex  // read-locked by each copy, so that closing waits for them
	permits chan struct{} // a semaphore: a copier takes one for each buffer that it holds

	mu   sync.Mutex
	idle []*stagingBuffer // not held by a copier, though the device may still be reading them
	made int
}

type stagingBuffer struct {
	driver.HostMemory
	ticket *ticket // answered once the device is done with it
}

// takeBuffer returns a buffer of at least that size which the device is done with.
func (c *client) takeBuffer(ctx context.Context, bytes int) (*stagingBuffer, error) {
	if _, err := receive(ctx, c, c.staging.permits); err != nil {
		return nil, err
	}
	return c.prepareBuffer(ctx, bytes)
}

// takeAnotherBuffer is for a caller that holds one, and so must not wait for
// other callers to give one up. It may return none.
func (c *client) takeAnotherBuffer(ctx context.Context, bytes int) (*stagingBuffer, error) {
	select {
	case <-c.staging.permits:
		return c.prepareBuffer(ctx, bytes)
	default:
		return nil, nil
	}
}

func (c *client) prepareBuffer(ctx context.Context, bytes int) (*stagingBuffer, error) {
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
	if err := c.emptyBuffer(ctx, b); err != nil {
		return err
	}
	b.HostMemory, err = c.AllocHost(ctx, max(smallBufferBytes, 1<<bits.Len(uint(bytes-1))))
	return err
}

func (c *client) emptyBuffer(ctx context.Context, b *stagingBuffer) error {
	memory := b.HostMemory
	b.HostMemory = driver.HostMemory{}
	return c.freeHost(ctx, memory)
}

func (c *client) returnBuffer(b *stagingBuffer) {
	c.staging.mu.Lock()
	c.staging.idle = append(c.staging.idle, b)
	c.staging.mu.Unlock()
	c.staging.permits <- struct{}{}
}

func (s *staging) init() {
	s.permits = make(chan struct{}, maxStagingBuffers)
	for range maxStagingBuffers {
		s.permits <- struct{}{}
	}
}

func (c *client) closeStaging() (err error) {
	c.staging.inUse.Lock()
	defer c.staging.inUse.Unlock()
	for _, b := range c.staging.idle {
		err = errors.Join(err, c.emptyBuffer(context.Background(), b))
	}
	return err
}
