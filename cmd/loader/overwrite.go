package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
)

// contents is a kind of file that a command writes, and so may replace.
type contents struct {
	name   string
	begins *regexp.Regexp
}

// The patterns also match a file that was cut short when its writer was killed.
func reportContents() contents {
	return contents{"a report", regexp.MustCompile(`^\x{feff}?\s*(\{\s*"schema":\s*\d+,\s*"status":|\{"(plugin|name)":".*","status":|(<\?xml[^>]*>\s*)?<testsuites?\b)`)}
}
func arrayContents() contents { return contents{"an array", regexp.MustCompile(`^.NUMPY`)} }
func codeContents() contents {
	return contents{"compiled code", regexp.MustCompile(`^(\x7fELF|__CLANG_OFFLOAD_BUNDLE__|CCOB|(?s:\s*//.*\n)?\.version \d)`)}
}

// refuseLoss fails if a file holds something else than its output would replace it with. Names cannot
// tell: in `--junit *.so.1`, the shell makes the first library the flag's value.
func (c contents) refuseLoss(paths ...string) error {
	const sampled = 1 << 20 // PTX can begin with a long comment
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
			continue
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		matches := c.begins.MatchReader(bufio.NewReader(io.LimitReader(file, sampled)))
		if file.Close(); !matches {
			return fmt.Errorf("the output %s exists, and does not hold %s; choose another path, or remove it", path, c.name)
		}
	}
	return nil
}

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
	return nil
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
