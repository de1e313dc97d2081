package build

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/hiploader/hiploader/internal/sys/atomicfile"
)

// Save replaces the file at path with the image, or leaves it as it was. It
// follows a link, and writes straight into a device or a pipe.
func (r Result) Save(path string, mode fs.FileMode) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(path, r.Image, mode)
	}
	err := atomicfile.File(path, mode, func(file *os.File) error {
		_, err := file.Write(r.Image)
		return err
	})
	if err != nil {
		if cause, ok := errors.AsType[*fs.PathError](err); ok {
			err = cause.Err // its path is the temporary file's
		}
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}
