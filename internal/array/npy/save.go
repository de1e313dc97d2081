package npy

import (
	"context"
	"os"

	"github.com/hiploader/hiploader/internal/array"
	"github.com/hiploader/hiploader/internal/sys/atomicfile"
)

// Save replaces the file at path with a, or leaves it as it was. It follows a link.
func Save(ctx context.Context, path string, a array.Array) error {
	head, err := encodeHeader(a.Type, a.Shape)
	if err != nil {
		return err
	}
	return atomicfile.File(path, 0o666, func(file *os.File) error {
		if _, err := file.Write(head); err != nil {
			return err
		}
		return a.Each(ctx, func(chunk []byte, first int) error {
			_, err := file.WriteAt(chunk, int64(len(head)+first*a.Type.Size))
			return err
		})
	})
}
