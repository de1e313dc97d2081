package npy

import (
	"context"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/hiploader/hiploader/internal/array"
)

// Save replaces the file at path with a, or leaves it as it was. It follows a link.
func Save(ctx context.Context, path string, a array.Array) error {
	head, err := encodeHeader(a.Type, a.Shape)
	if err != nil {
		return err
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)),
		renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	if _, err := file.Write(head); err != nil {
		return err
	}
	err = a.Each(ctx, func(chunk []byte, first int) error {
		_, err := file.WriteAt(chunk, int64(len(head)+first*a.Type.Size))
		return err
	})
	if err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
