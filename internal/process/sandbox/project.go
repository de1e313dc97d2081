package sandbox

import (
	"os"
	"path/filepath"
)

// Project returns the folder that the code in dir belongs to: the root of its
// repository, or else dir itself. A home folder that is kept in git is no project.
func Project(dir string) string {
	dir = resolve(dir)
	for root := dir; filepath.IsAbs(root) && !holdsHome(root); root = filepath.Dir(root) {
		for _, marker := range []string{".git", ".hg", ".svn", ".jj"} {
			if _, err := os.Lstat(filepath.Join(root, marker)); err == nil {
				return root
			}
		}
	}
	return dir
}

// InProject reports whether path, with its links followed, lies in the Project of dir.
func InProject(path, dir string) bool { return within(resolve(path), []string{Project(dir)}) }

// holdsHome reports whether dir is the user's home folder, or lies above it.
func holdsHome(dir string) bool {
	home, _ := os.UserHomeDir()
	return dir == "/" || within(resolve(home), []string{dir})
}
