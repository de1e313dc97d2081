package argument

import (
	"cmp"
	"context"
	"fmt"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/internal/array"
)

// buffer is the device memory of an argument, or of a global that is set.
type buffer struct {
	arg      *Arg // nil for a global
	global   string
	position int
	order    int // among the list's buffers
	contents array.Array
	want     *expected
	constant string // the parameter's type, if that points to const

	memory   *hip.Buffer[byte]
	original *hip.Buffer[byte] // restores memory before each timed run
	snapshot *hip.Buffer[byte] // if set, it holds the result of a timed run

	// readSaved, while Judge runs, reads a result that is in shared memory already.
	readSaved func(dst []byte, first int) error
}

// judged reports whether anything is asked of the buffer's result.
func (buf *buffer) judged() bool {
	return buf.arg != nil && (buf.arg.save != "" || buf.arg.want != nil || buf.arg.keep)
}

// part is where memory holds a chunk that begins at element first.
func (buf *buffer) part(memory *hip.Buffer[byte], chunk []byte, first int) *hip.Buffer[byte] {
	from := first * buf.contents.Type.Size
	return memory.Slice(from, from+len(chunk))
}

// Upload allocates and fills the buffers. With keepCopy it also prepares for Restore.
func (b *Binding) Upload(ctx context.Context, keepCopy bool) error {
	for _, buf := range b.buffers {
		if buf.arg == nil {
			continue
		}
		var err error
		if b.Allocate != nil {
			buf.memory, buf.snapshot, err = b.Allocate(ctx, buf.position, buf.contents.Bytes(), buf.arg.host, keepCopy && buf.judged())
		} else {
			buf.memory, err = b.allocate(ctx, buf.contents.Bytes())
		}
		if err == nil {
			b.Values[buf.position], err = goTypes[buf.contents.Type.String()].buffer(buf.memory)
		}
		if err != nil {
			return fmt.Errorf("argument %d (%s): %w", buf.position+1, buf.arg.text, err)
		}
	}
	for _, buf := range b.buffers {
		if err := b.fill(ctx, buf); err != nil {
			return err
		}
	}
	if !keepCopy {
		return nil
	}
	return cmp.Or(b.keepCopies(ctx), b.chooseVaried(ctx))
}

func (b *Binding) allocate(ctx context.Context, bytes int) (memory *hip.Buffer[byte], err error) {
	err = b.limit(ctx, func(ctx context.Context) (err error) {
		if memory, err = hip.Alloc[byte](ctx, b.dev, bytes); err == nil {
			b.closers = append(b.closers, memory.Free)
		}
		return err
	})
	return memory, err
}

func (b *Binding) upload(ctx context.Context, buf *buffer, contents array.Array) error {
	return contents.Each(ctx, func(chunk []byte, first int) error {
		return b.limit(ctx, func(ctx context.Context) error { return buf.part(buf.memory, chunk, first).Upload(ctx, chunk) })
	})
}

func (b *Binding) keepCopies(ctx context.Context) (err error) {
	for _, buf := range b.buffers {
		if buf.original, err = b.allocate(ctx, buf.memory.Len()); err != nil {
			return fmt.Errorf("repeat needs a second copy of each buffer: %w", err)
		}
		if err := buf.original.CopyFrom(buf.memory); err != nil {
			return err
		}
	}
	return nil
}

// Restore gives every buffer its first contents again. If there is a reference, each timed run, counted from 1, gets new inputs.
func (b *Binding) Restore(ctx context.Context, run int) error {
	b.run = run
	for _, buf := range b.buffers {
		contents, differs, err := b.varied(ctx, buf)
		switch {
		case err != nil:
		case differs:
			err = b.upload(ctx, buf, contents)
		default:
			err = buf.memory.CopyFrom(buf.original)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// result is what the buffer holds now.
func (b *Binding) result(ctx context.Context, buf *buffer) array.Array {
	result, memory := buf.contents, cmp.Or(buf.snapshot, buf.memory)
	if buf.readSaved != nil {
		result.Read = buf.readSaved
		return result
	}
	result.Read = func(chunk []byte, first int) error {
		return b.limit(ctx, func(ctx context.Context) error { return buf.part(memory, chunk, first).DownloadTo(ctx, chunk) })
	}
	return result
}
