package run

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/headers"
)

// Scratch is the path of the one folder that a compile may write to. Whoever
// started the worker removes it.
type Scratch string

// Path is that of a file in the folder.
func (s Scratch) Path(name string) string { return filepath.Join(string(s), name) }

// Write makes a file in the folder, with its parents, and returns its path.
func (s Scratch) Write(name, text string) (string, error) {
	if !filepath.IsLocal(name) {
		return "", fmt.Errorf("%q must be a relative name that stays within its folder", name)
	}
	path := s.Path(name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	return path, os.WriteFile(path, []byte(text), 0o600)
}

// Kept is the folder within a Scratch that Clear leaves, as it does our headers.
const Kept = "kept"

// Clear removes what a compile wrote, so that the worker's next one cannot read it.
func (s Scratch) Clear() error {
	entries, err := os.ReadDir(string(s))
	for _, entry := range entries {
		if path := s.Path(entry.Name()); path != s.Path(Kept) && path != s.Header("") {
			err = errors.Join(err, os.RemoveAll(path))
		}
	}
	return err
}

// Header is the path of one of our headers, or for "" of their folder.
func (s Scratch) Header(name string) string { return s.Path(filepath.Join("include", name)) }

// WriteHeaders puts our headers where Header says.
func (s Scratch) WriteHeaders(backend driver.Backend) error {
	if err := os.CopyFS(s.Header(""), headers.FS); err != nil || backend != driver.NVIDIA {
		return err
	}
	return os.CopyFS(s.Header(""), headers.NVIDIA)
}

// Tidy takes the folder's random name out of the paths in a text.
func (s Scratch) Tidy(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, s.Header("")+"/", ""), string(s)+"/", "")
}
