package hip

import (
	"context"
	"fmt"
	"math"
	"reflect"
	"unsafe"

	"github.com/dustin/go-humanize"

	"github.com/hiploader/hiploader/hip/driver"
)

// Buffer is an array of T in device memory, made by [Alloc] or [Upload]. Pass it to a kernel as a T*. T is
// a number, or an array or struct of numbers. The garbage collector does not free device memory: call
// [Buffer.Free].
type Buffer[T any] struct{ span }

// span is part of a block, and the stream that its copies use.
type span struct {
	block  *block
	offset int
	bytes  int
	stream *Stream
}

// block is one allocation, or one global variable. Device.mu guards it.
type block struct {
	dev    *Device
	conn   *connection
	ptr    Ptr
	bytes  int
	freed  bool
	global *global
	copies refCount
}

// activeCopies counts the copies that use the block's memory, which must not be released under them.
func (b *block) activeCopies() *refCount {
	if b.global != nil {
		return &b.global.module.copies
	}
	return &b.copies
}

var errNoBuffer = driver.Errorf(driver.InvalidValue, "the buffer was never allocated")

func (b *Buffer[T]) missing() bool { return b == nil || b.block == nil }

func (b *block) whole() span { return span{block: b, bytes: b.bytes, stream: b.dev.defaultStream} }

func sizeOf[T any]() int { return int(unsafe.Sizeof(*new(T))) }

// arrayBytes is the size of n elements, if a device can hold their type.
func arrayBytes[T any](n int) (int, error) {
	switch t := reflect.TypeFor[T](); {
	case t.Size() == 0 || !isPlainData(t):
		return 0, driver.Errorf(driver.InvalidValue, "a device cannot hold %v: only numbers, and arrays and structs of them", t)
	case n < 0 || n > math.MaxInt/2/sizeOf[T]():
		return 0, driver.Errorf(driver.InvalidValue, "cannot allocate %d elements", n)
	}
	return n * sizeOf[T](), nil
}

// Alloc makes a buffer of n elements, whose contents are undefined.
func Alloc[T any](ctx context.Context, d *Device, n int) (*Buffer[T], error) {
	bytes, err := arrayBytes[T](n)
	if err != nil {
		return nil, err
	}
	if int64(bytes) > d.info.MemoryBytes {
		return nil, driver.Errorf(driver.OutOfMemory, "out of memory: %s was asked for, and the device has %s",
			humanize.IBytes(uint64(bytes)), humanize.IBytes(uint64(d.info.MemoryBytes)))
	}
	b := &block{dev: d, bytes: bytes}
	err = d.locked(ctx, d.defaultStream, func(c *connection) (err error) {
		b.conn = c
		b.ptr, err = d.allocate(ctx, c, bytes)
		return err
	})
	if err != nil {
		return nil, err
	}
	return &Buffer[T]{b.whole()}, nil
}

// View returns the memory of b as elements of another type.
func View[To, From any](b *Buffer[From]) (*Buffer[To], error) {
	if b.missing() {
		return nil, errNoBuffer
	}
	if _, err := arrayBytes[To](0); err != nil {
		return nil, err
	}
	if b.bytes%sizeOf[To]() != 0 || b.offset%reflect.TypeFor[To]().Align() != 0 {
		return nil, driver.Errorf(driver.InvalidValue, "%d bytes at offset %d are not whole elements of %v", b.bytes, b.offset, reflect.TypeFor[To]())
	}
	return &Buffer[To]{b.span}, nil
}

// Len is the number of elements.
func (b *Buffer[T]) Len() int {
	if b.missing() {
		return 0
	}
	return b.bytes / sizeOf[T]()
}

// Slice returns elements from up to to, which share the memory of b. Like a
// slice expression, it panics if they are out of range.
func (b *Buffer[T]) Slice(from, to int) *Buffer[T] {
	if from < 0 || from > to || to > b.Len() {
		panic(fmt.Sprintf("hip: slice [%d:%d] of a buffer of %d elements", from, to, b.Len()))
	}
	part := *b
	part.offset += from * sizeOf[T]()
	part.bytes = (to - from) * sizeOf[T]()
	return &part
}

// On returns the same memory, with its copies and fills queued on s.
func (b *Buffer[T]) On(s *Stream) *Buffer[T] {
	moved := *b
	moved.stream = s
	return &moved
}

// Ptr returns the device address, for use inside a struct or another buffer. It is valid until a reset. A
// buffer that was lost in a reset has the address 0.
func (s *span) Ptr() (ptr Ptr) {
	b, ctx := s.block, context.Background()
	if b == nil {
		return 0
	}
	if b.global != nil { // a global has a new address after each reset
		_ = b.dev.locked(ctx, nil, func(c *connection) (err error) {
			ptr, err = s.address(ctx, b.dev, c, passingToKernel)
			return err
		})
		return ptr
	}
	b.dev.mu.Lock()
	defer b.dev.mu.Unlock()
	if b.dev.options.Restart && b.conn.fault != nil {
		return 0
	}
	return b.ptr + Ptr(s.offset)
}

// Free releases the whole allocation once queued work is done with it. A second
// Free does nothing, nor does that of a nil buffer.
func (b *Buffer[T]) Free() error {
	if b.missing() {
		return nil
	}
	block := b.block
	if block.global != nil {
		return driver.Errorf(driver.InvalidValue, "a global variable cannot be freed")
	}
	return block.dev.release(&block.freed, func(c *connection) error {
		if block.conn != c {
			return nil
		}
		return block.copies.whenZero(func() error {
			if block.dev.conn.Load() != c {
				return nil
			}
			return block.dev.deallocate(c, block.ptr, block.bytes)
		})
	})
}

// access is what an operation does to a span.
type access int

const (
	reading access = iota
	overwriting
	passingToKernel // which may read or write it
)

// address returns the address of s in c, or the reason why it cannot be used there.
func (s *span) address(ctx context.Context, d *Device, c *connection, use access) (Ptr, error) {
	b := s.block
	switch {
	case b == nil:
		return 0, errNoBuffer
	case b.dev != d:
		return 0, driver.Errorf(driver.InvalidValue, "the buffer belongs to another device")
	case b.freed:
		return 0, driver.Errorf(driver.InvalidValue, "the buffer has been freed")
	case b.global != nil:
		if err := b.global.use(ctx, c, use, s.bytes); err != nil {
			return 0, err
		}
	case b.conn != c:
		return 0, b.conn.resetError("the buffer")
	}
	return b.ptr + Ptr(s.offset), nil
}
