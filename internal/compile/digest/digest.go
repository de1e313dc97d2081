// Package digest names embedded files after their contents.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"sync"
)

// Of returns a function that gives a short hash of the files. It reads them once.
func Of(files fs.FS) func() string {
	return sync.OnceValue(func() string {
		hash := sha256.New()
		_ = fs.WalkDir(files, ".", func(name string, _ fs.DirEntry, _ error) error {
			text, _ := fs.ReadFile(files, name) // fails only for a folder
			fmt.Fprintf(hash, "%s %d\n", name, len(text))
			hash.Write(text)
			return nil
		})
		return hex.EncodeToString(hash.Sum(nil)[:8])
	})
}
