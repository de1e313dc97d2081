// Package headers holds the C++ headers that user code is compiled against.
package headers

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hiploader/hiploader/internal/compile/digest"
)

//go:embed all:include
var embedded embed.FS

// FS is the root of the include path. Sub fails only for a malformed name.
var FS, _ = fs.Sub(embedded, "include")

// Version changes whenever any header does.
var Version = digest.Of(FS)

// Dir returns a folder inside parent that holds the headers, and writes it
// unless it is there. The parent is a cache or a compiler's scratch folder:
// one that no other user can write to. Processes may call it at the same time.
func Dir(parent string) (string, error) {
	dir := filepath.Join(parent, "include-"+Version())
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	if err := extract(dir); err != nil {
		return "", fmt.Errorf("writing the HIP headers: %w", err)
	}
	return dir, nil
}

// extract makes dir appear whole or not at all.
func extract(dir string) error {
	parent := filepath.Dir(dir)
	if err := os.MkdirAll(parent, 0o700); err != nil {
		return err
	}
	staging, err := os.MkdirTemp(parent, "include-partial-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	if err := os.CopyFS(staging, FS); err != nil {
		return err
	}
	if err := os.Rename(staging, dir); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil // another process was first
}
