package rtc

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hiploader/hiploader/internal/compile/run"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

// NVRTC rejects a header that begins with a byte order mark. It prefers a header
// in memory to any file, so such a header is given to it again without the mark.

const byteOrderMark = "\ufeff"

var quotedInclude = lazy.Regexp(`(?m)^([ \t]*#[ \t]*include[ \t]*)"([^"/\n][^"\n]*)"`)

// withoutMarks returns replacements for the marked files that the compiler has read so far.
func (b *build) withoutMarks() map[string]string {
	if !b.dialect.rejectsMarks {
		return nil
	}
	paths, _ := filesListed(b.scratch) // without a listing there is nothing to mend
	return unmarked(paths)
}

// checkReplacements fails if files that were read later have made a name ambiguous.
func (b *build) checkReplacements(used map[string]string) error {
	if len(used) == 0 {
		return nil
	}
	safe := b.withoutMarks()
	for name := range used {
		if _, ok := safe[name]; !ok {
			return fmt.Errorf("two headers are called %s, and one begins with a byte order mark: save it without", name)
		}
	}
	return nil
}

// unmarked returns headers to replace those of paths that have a mark, by
// the names that could include them. It leaves out a name that could also mean
// another file.
func unmarked(paths []string) map[string]string {
	headers, folders := map[string]string{}, map[string]bool{}
	for _, path := range paths {
		folders[folderOf(path)] = true
	}
	for _, path := range paths {
		data, _ := os.ReadFile(path) // the compiler has said so, if it cannot be read
		text, marked := strings.CutPrefix(string(data), byteOrderMark)
		file := realPath(path)
		if !marked || file == "" {
			continue
		}
		for name, more := path, true; more; _, name, more = strings.Cut(name, "/") {
			if !meansAnother(name, file, folders) {
				headers[name] = fmt.Sprintf("#include \"%s\"\n", file)
			}
		}
		headers[file] = run.Named(path, anchorIncludes(text, folderOf(path)))
	}
	return headers
}

// folderOf is not filepath.Dir: dropping "link/.." would name another folder.
func folderOf(path string) string {
	folder, _ := filepath.Split(path)
	return folder
}

// realPath is absolute and free of links, or empty if there is no such file.
func realPath(path string) string {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return ""
	}
	resolved, _ = filepath.Abs(resolved) // fails only without a working folder
	return resolved
}

func meansAnother(name, file string, folders map[string]bool) bool {
	for folder := range folders {
		if other := realPath(folder + name); other != "" && other != file {
			return true
		}
	}
	return false
}

// anchorIncludes lets a header in memory find the files beside its original.
func anchorIncludes(text, folder string) string {
	return quotedInclude().ReplaceAllStringFunc(text, func(directive string) string {
		parts := quotedInclude().FindStringSubmatch(directive)
		if _, err := os.Stat(folder + parts[2]); err != nil {
			return directive
		}
		return parts[1] + `"` + folder + parts[2] + `"`
	})
}
