package sandbox

import (
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/text/lazy"
)

// ScratchPrefix starts the name of every scratch folder.
const ScratchPrefix = "hiploader-"

// CacheFolder is the name of the folder of compiled code. It is hidden, as it may hold the reference of the code under test.
const CacheFolder = "hiploader-compiled"

// codeFile matches the names of sources, headers, libraries and code objects.
var codeFile = lazy.Regexp(`(?i)^[^.].*\.([ch](c|h|pp|xx|\+\+)?|cuh?|hip|in[cl]|[it]pp|ptx|cubin|fatbin|hsaco|co|o|a|so(\.\d+)*)$`)

// fileID identifies a file under any of its names.
type fileID struct{ Device, Inode uint64 }

func idOf(info *unix.Stat_t) fileID { return fileID{info.Dev, info.Ino} }

// ReadRefusal is the Hint for the first of the files that exists but may not be
// read under the rules, or "". It serves a host that reads on a process's behalf.
func (r *Rules) ReadRefusal(files []string) string {
	for _, file := range files {
		var info unix.Stat_t
		switch path := resolve(file); {
		case unix.Stat(path, &info) != nil:
		case r.denies(path, idOf(&info)):
			return Hint(string(refusedDenied) + path)
		case !r.canRead(path, idOf(&info)):
			return Hint(string(refusedRead) + path)
		}
	}
	return ""
}

// canRead decides on a path whose links have been resolved.
func (r *Rules) canRead(path string, id fileID) bool {
	switch {
	case r.denies(path, id):
		return false
	case within(path, r.Write) || within(path, r.Read) || within(path, devicePaths()):
		return true
	}
	// Other plugins' scratch folders are hidden too, where TMPDIR lies in the project.
	scratches := filepath.Join(filepath.Dir(r.Scratch), ScratchPrefix)
	hidden := false
	for _, folder := range r.Folders {
		if within(path, []string{folder}) {
			rest := path[len(folder):]
			hidden = strings.Contains(rest, "/.") || strings.Contains(rest, "/"+CacheFolder+"/") ||
				strings.HasPrefix(path, scratches) && !strings.HasPrefix(folder, scratches)
			if !hidden {
				return true
			}
		}
	}
	// A project may lie in a system folder, as /usr/src/app does.
	return !hidden && within(path, r.System) ||
		slices.Contains(r.Broad, filepath.Dir(path)) && codeFile().MatchString(filepath.Base(path))
}

func (r *Rules) denies(path string, id fileID) bool {
	return within(path, r.Deny) || slices.Contains(r.DenyIDs, id)
}

// canReadAll reports whether canRead holds for everything beneath a path.
func (r *Rules) canReadAll(path string) bool {
	overlaps := func(other string) bool { return within(other, []string{path}) || within(path, []string{other}) }
	return !slices.ContainsFunc(r.Deny, overlaps) &&
		(within(path, r.Read) || within(path, r.System) && !slices.ContainsFunc(r.Folders, overlaps))
}

// within reports whether path is one of the roots, or lies beneath one.
func within(path string, roots []string) bool {
	return slices.ContainsFunc(roots, func(root string) bool {
		rest, ok := strings.CutPrefix(path, root)
		return ok && root != "" && (rest == "" || rest[0] == '/' || root == "/")
	})
}
