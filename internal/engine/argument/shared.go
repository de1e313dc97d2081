package argument

import (
	"context"
	"slices"

	"github.com/hiploader/hiploader/internal/array"
	"github.com/hiploader/hiploader/internal/array/npy"
	"github.com/hiploader/hiploader/internal/array/shm"
)

// isArray reports whether text names a .npy file or, as may stand wherever one does, an array in shared memory.
func isArray(text string) bool { return isNpy(text) || shm.IsName(text) }

func (l *List) saveArray(ctx context.Context, path string, a array.Array) error {
	if shm.IsName(path) {
		return l.Shared.Save(ctx, path, a)
	}
	return npy.Save(ctx, path, a)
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
