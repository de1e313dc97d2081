// Package headers holds the C++ headers that user code is compiled against.
package headers

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"fmt"
	"io/fs"
	"sync"
)

//go:embed all:include nvidia
var embedded embed.FS

// FS is the root of the include path. Sub fails only for a malformed name.
var FS, _ = fs.Sub(embedded, "include")

// NVIDIA holds the further headers that only NVIDIA's compilers get, which would slow other compiles.
var NVIDIA, _ = fs.Sub(embedded, "nvidia")

// Version changes whenever any header does.
var Version = Digest(embedded)

// Digest returns a function that gives a short hash of embedded files. It reads them once.
func Digest(files fs.FS) func() string {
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
