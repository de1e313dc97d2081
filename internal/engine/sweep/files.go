package sweep

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hiploader/hiploader/internal/engine/argument"
)

// IsPattern reports whether path, which is relative to dir, has wildcards and is not itself the name of a file.
func IsPattern(dir, path string) bool {
	if !strings.ContainsAny(path, "*?[") {
		return false
	}
	_, err := os.Lstat(argument.Resolve(dir, path))
	return err != nil
}

// Match lists the files that a pattern matches, in lexical order and relative to dir. As in a shell, a wildcard matches no leading dot.
func Match(dir, pattern string) (files []string, err error) {
	if filepath.IsAbs(pattern) {
		dir = ""
	}
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(dir)
	matches, err := filepath.Glob(argument.Resolve(literal, pattern))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", pattern, err)
	}
	for _, match := range matches {
		info, err := os.Stat(match)
		if err == nil && info.IsDir() || strings.HasPrefix(filepath.Base(match), ".") && !strings.HasPrefix(filepath.Base(pattern), ".") {
			continue
		}
		if relative, err := filepath.Rel(dir, match); dir != "" && err == nil {
			match = relative
		}
		files = append(files, match)
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("the pattern %s matches no file", argument.Resolve(dir, pattern))
	}
	return files, nil
}

// RefuseSharedOutputs fails if two of the lists save to one file, as the variants of one check easily do.
func RefuseSharedOutputs(lists []*argument.List) error {
	savedBy := map[string]*argument.List{}
	for _, list := range lists {
		_, _, saved := list.Files()
		for _, path := range saved {
			if other := savedBy[path]; other != nil && other != list {
				return fmt.Errorf("several variants would save to %s; name a swept value in it, as in save=out{TILE}.npy, or run one at a time", path)
			}
			savedBy[path] = list
		}
	}
	return nil
}
