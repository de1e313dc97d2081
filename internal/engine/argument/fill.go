package argument

import (
	"context"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/internal/array"
	"github.com/hiploader/hiploader/internal/array/shm"
)

// uploadedPrefix is how many elements of a uniform buffer cross the bus.
const uploadedPrefix = 1 << 16

// uniform reports whether all the elements of a buffer start alike.
func (a *Arg) uniform() bool { return a.isNew() && a.fill != "iota" && !a.random() }

// fill gives a buffer its first contents. The device doubles the start of a uniform one, which is far quicker than an upload.
func (b *Binding) fill(ctx context.Context, buf *buffer) error {
	if buf.arg != nil && shm.IsName(buf.arg.path) {
		return b.copyShared(ctx, buf.arg.path, buf.contents, buf.memory, (*hip.Buffer[byte]).Upload)
	}
	prefix := buf.contents
	if buf.arg != nil && buf.arg.uniform() && !buf.arg.host && prefix.Shape.Len() > uploadedPrefix {
		prefix.Shape = array.Shape{uploadedPrefix}
	}
	err := b.upload(ctx, buf, prefix)
	for done, all := prefix.Bytes(), buf.contents.Bytes(); done < all && err == nil; done *= 2 {
		more := min(done, all-done)
		err = buf.memory.Slice(done, done+more).CopyFrom(buf.memory.Slice(0, more))
	}
	return err
}
