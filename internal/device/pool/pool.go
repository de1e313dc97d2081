// Package pool keeps freed device memory for reuse, since the vendors' own
// allocators take a hundred times longer.
package pool

import (
	"context"
	"errors"

	"github.com/hiploader/hiploader/hip/driver"
)

// maxIdleBytes bounds the memory that a Pool keeps from other users of the device.
const maxIdleBytes = 1 << 30

// Pool holds idle blocks by their exact size. It is not safe for concurrent use.
type Pool struct {
	free      func(driver.Ptr) error
	idle      map[int][]driver.Ptr
	idleBytes int
}

// New makes a Pool that gives blocks back with free.
func New(free func(driver.Ptr) error) *Pool {
	return &Pool{free: free, idle: map[int][]driver.Ptr{}}
}

// Take returns an idle block of that size, if there is one.
func (p *Pool) Take(bytes int) (driver.Ptr, bool) {
	blocks := p.idle[bytes]
	if len(blocks) == 0 {
		return 0, false
	}
	p.idle[bytes] = blocks[:len(blocks)-1]
	p.idleBytes -= bytes
	return blocks[len(blocks)-1], true
}

// Put takes a block that no queued work uses.
func (p *Pool) Put(block driver.Ptr, bytes int) error {
	if bytes > maxIdleBytes {
		return p.free(block)
	}
	// Emptying the pool makes room for new sizes, in a program whose sizes change.
	if p.idleBytes+bytes > maxIdleBytes {
		if err := p.Drain(); err != nil {
			return err
		}
	}
	p.idle[bytes] = append(p.idle[bytes], block)
	p.idleBytes += bytes
	return nil
}

// Drain gives every idle block back.
func (p *Pool) Drain() error {
	idle := p.idle
	p.idle, p.idleBytes = map[int][]driver.Ptr{}, 0
	for _, blocks := range idle {
		for _, block := range blocks {
			if err := p.free(block); err != nil {
				return err
			}
		}
	}
	return nil
}

// Allocate calls alloc, and once more after reclaim if memory has run out.
func Allocate(ctx context.Context, bytes int, alloc func(context.Context, int) (driver.Ptr, error), reclaim func() error) (driver.Ptr, error) {
	block, err := alloc(ctx, bytes)
	if !errors.Is(err, driver.OutOfMemory) {
		return block, err
	}
	if err := reclaim(); err != nil {
		return 0, err
	}
	return alloc(ctx, bytes)
}
