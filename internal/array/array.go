// Package array makes and compares arrays of numbers whose type is known only
// at run time. It works a chunk at a time, on several cores, so an array of any
// size needs little memory.
package array

import (
	"context"
	"runtime"
	"sync"
	"unsafe"

	"golang.org/x/sync/errgroup"
)

const (
	chunkLen   = 1 << 18 // elements that are read at once, of all but large arrays
	blockLen   = 1 << 10 // elements that are decoded at once
	maxWorkers = 8       // more gain nothing: memory is the limit
)

// A device copies one chunk at a time, and needs chunks of this size to come near its bus's speed.
const largeChunkBytes = 8 << 20

// Array is a source of little-endian elements in C order.
type Array struct {
	Type  Type
	Shape Shape
	// Read fills dst, from element first on. It is safe from any goroutine.
	Read func(dst []byte, first int) error
}

// Bytes is the size of all elements.
func (a Array) Bytes() int { return a.Shape.Len() * a.Type.Size }

// Each passes every chunk to use, several at once and in any order.
func (a Array) Each(ctx context.Context, use func(chunk []byte, first int) error) error {
	step := chunkLen * max(1, min(largeChunkBytes/a.Type.Size, a.Shape.Len()/(2*maxWorkers))/chunkLen)
	return a.each(ctx, step, maxWorkers, use)
}

// each is Each with chunks of step elements, of which at most limit are in use at once.
func (a Array) each(ctx context.Context, step, limit int, use func(chunk []byte, first int) error) error {
	count := a.Shape.Len()
	visit := func(first int) error { return a.visit(first, min(step, count-first), use) }
	if count > 0 && count <= step {
		return visit(0)
	}
	workers, stopped := errgroup.WithContext(ctx)
	workers.SetLimit(min(runtime.GOMAXPROCS(0), limit))
	for first := 0; first < count && stopped.Err() == nil; first += step {
		workers.Go(func() error { return visit(first) })
	}
	if err := workers.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// EachWith is Each for two arrays of one length.
func (a Array) EachWith(ctx context.Context, other Array, use func(chunk, others []byte, first int)) error {
	return a.Each(ctx, func(chunk []byte, first int) error {
		return other.visit(first, len(chunk)/a.Type.Size, func(others []byte, _ int) error {
			use(chunk, others, first)
			return nil
		})
	})
}

var chunks = sync.Pool{New: func() any { return new([]uint64) }}

func (a Array) visit(first, count int, use func(chunk []byte, first int) error) error {
	words := chunks.Get().(*[]uint64)
	defer chunks.Put(words)
	size := count * a.Type.Size
	if len(*words)*8 < size {
		*words = make([]uint64, size/8+1)
	}
	chunk := View[byte](*words)[:size]
	if err := a.Read(chunk, first); err != nil {
		return err
	}
	return use(chunk, first)
}

// View reinterprets the memory of a slice of plain numbers.
func View[To, From any](s []From) []To {
	bytes := len(s) * int(unsafe.Sizeof(*new(From)))
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), bytes/int(unsafe.Sizeof(*new(To))))
}
