package launch

import (
	"context"
	"fmt"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/internal/array"
)

// buffer is the device memory of an argument, or of a global that is set.
type buffer struct {
	arg      *Arg // nil for a global
	position int
	contents array.Array
	want     *array.Array

	memory   *hip.Buffer[byte]
	pristine *hip.Buffer[byte] // restores memory before each timed launch
}

// part is the memory of a chunk that begins at element first.
func (b *buffer) part(chunk []byte, first int) *hip.Buffer[byte] {
	from := first * b.contents.Type.Size
	return b.memory.Slice(from, from+len(chunk))
}

func (r *run) fillBuffers(ctx context.Context) error {
	for _, b := range r.buffers {
		if b.arg == nil {
			continue
		}
		var err error
		if b.memory, err = r.allocate(ctx, b.contents.Bytes()); err == nil {
			r.args[b.position], err = goTypes[b.contents.Type.String()].buffer(b.memory)
		}
		if err != nil {
			return fmt.Errorf("argument %d (%s): %w", b.position+1, b.arg.text, err)
		}
	}
	for _, b := range r.buffers {
		if err := r.upload(ctx, b); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) allocate(ctx context.Context, bytes int) (memory *hip.Buffer[byte], err error) {
	err = r.bounded(ctx, func(ctx context.Context) (err error) {
		if memory, err = hip.Alloc[byte](ctx, r.dev, bytes); err == nil {
			r.undo = append(r.undo, memory.Free)
		}
		return err
	})
	return memory, err
}

func (r *run) upload(ctx context.Context, b *buffer) error {
	err := b.contents.Each(ctx, func(chunk []byte, first int) error {
		return r.bounded(ctx, func(ctx context.Context) error { return b.part(chunk, first).Upload(ctx, chunk) })
	})
	if err != nil || r.check.Repeat == 0 {
		return err
	}
	if b.pristine, err = r.allocate(ctx, b.memory.Len()); err != nil {
		return fmt.Errorf("repeat needs a second copy of each buffer: %w", err)
	}
	return b.pristine.CopyFrom(b.memory)
}

// result is what the buffer holds now.
func (r *run) result(ctx context.Context, b *buffer) array.Array {
	result := b.contents
	result.Read = func(chunk []byte, first int) error {
		return r.bounded(ctx, func(ctx context.Context) error { return b.part(chunk, first).DownloadTo(ctx, chunk) })
	}
	return result
}
