package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/hiploader/hiploader/internal/compile"
)

// refuseOverwrite fails if an output is also an input or another output, under
// any of its names. Empty paths are ignored.
func refuseOverwrite(outputs, inputs []string) error {
	written := map[fileID]string{}
	for _, path := range outputs {
		id, ok := identify(path)
		if !ok {
			continue
		}
		if other, taken := written[id]; taken {
			return fmt.Errorf("the outputs %s and %s are the same file", other, path)
		}
		written[id] = path
	}
	if len(written) == 0 {
		return nil
	}
	for _, path := range inputs {
		if id, ok := identify(path); ok && written[id] != "" {
			return fmt.Errorf("the output %s is also an input (%s); choose another path", written[id], path)
		}
	}
	for _, path := range outputs {
		if hasExtension(path, ".h", ".hh", ".hpp", ".cuh", ".inc") || compile.IsSource(path) {
			// Which headers are inputs is known only after the compile, and not from the cache.
			return fmt.Errorf("the output %s is named like source, and may be an input; choose another path", path)
		}
	}
	return nil
}

func hasExtension(path string, extensions ...string) bool {
	return slices.Contains(extensions, filepath.Ext(path))
}

// fileID is a file's inode or, if it does not exist yet, its folder's and its name.
type fileID struct {
	device, inode uint64
	name          string
}

// identify returns false for what cannot be overwritten, such as /dev/null.
func identify(path string) (id fileID, ok bool) {
	if path == "" {
		return id, false
	}
	info, err := os.Stat(path)
	if err != nil {
		var folder string
		folder, id.name = filepath.Split(path)
		if info, err = os.Stat(folder + "."); err != nil {
			return id, false
		}
	} else if !info.Mode().IsRegular() {
		return id, false
	}
	stat := info.Sys().(*syscall.Stat_t)
	id.device, id.inode = stat.Dev, stat.Ino
	return id, true
}
