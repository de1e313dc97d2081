package argument

import (
	"cmp"
	"context"
	"slices"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/internal/array"
	"github.com/hiploader/hiploader/internal/array/npy"
	"github.com/hiploader/hiploader/internal/array/shm"
)

// isArray reports whether text names a .npy file or, as may stand wherever one does, an array in shared memory.
func isArray(text string) bool { return isNpy(text) || shm.IsName(text) }

// sharedPieceBytes is as much of a shared array as is copied within one time limit.
const sharedPieceBytes = 32 << 20

// save writes a buffer's result to its file or its shared array.
func (b *Binding) save(ctx context.Context, buf *buffer) error {
	if shm.IsName(buf.arg.save) {
		return b.copyShared(ctx, buf.arg.save, buf.contents, cmp.Or(buf.snapshot, buf.memory), (*hip.Buffer[byte]).DownloadTo)
	}
	return npy.Save(ctx, buf.arg.save, b.result(ctx, buf))
}

// copyShared copies straight between the device and a shared array, which needs no chunk between them.
func (b *Binding) copyShared(
	ctx context.Context, name string, like array.Array, memory *hip.Buffer[byte], transfer func(*hip.Buffer[byte], context.Context, []byte) error,
) error {
	return b.list.Shared.Use(name, like, func(bytes []byte) (err error) {
		for from := 0; from < len(bytes) && err == nil; from += sharedPieceBytes {
			to := min(from+sharedPieceBytes, len(bytes))
			err = b.limit(ctx, func(ctx context.Context) error { return transfer(memory.Slice(from, to), ctx, bytes[from:to]) })
		}
		return err
	})
}

// DropSharedOutputs keeps the list from writing to shared memory.
func (l *List) DropSharedOutputs() {
	l.Args = slices.Clone(l.Args)
	for i := range l.Args {
		if shm.IsName(l.Args[i].save) {
			l.Args[i].save = ""
		}
	}
}
