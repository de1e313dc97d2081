package argument

import (
	"cmp"
	"context"
	"fmt"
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
	if !shm.IsName(buf.arg.save) {
		return npy.Save(ctx, buf.arg.save, b.result(ctx, buf))
	}
	if err := b.copyShared(ctx, buf.arg.save, buf.contents, cmp.Or(buf.snapshot, buf.memory), (*hip.Buffer[byte]).DownloadTo); err != nil {
		return err
	}
	saved, err := b.list.Shared.Open(buf.arg.save)
	buf.readSaved = saved.Read
	return err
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

// refuseSharedOverlap keeps a saved array from replacing what is still to be read, such as the wanted values.
func (l *List) refuseSharedOverlap() error {
	var saved, others []string
	for _, arg := range l.Args {
		if others = append(others, arg.path); arg.want != nil {
			others = append(others, arg.want.path)
		}
		if shm.IsName(arg.save) {
			saved = append(saved, arg.save)
		}
	}
	for _, setting := range l.Set {
		others = append(others, setting.path)
	}
	for _, name := range saved {
		if i := slices.IndexFunc(others, func(other string) bool { return l.Shared.Overlap(name, other) }); i >= 0 {
			return fmt.Errorf("save=%s overlaps %s; give each saved array memory of its own", name, others[i])
		}
		others = append(others, name)
	}
	return nil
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
