package sandbox

import (
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"sync"
)

// Project returns the folder that the code in dir belongs to: the root of its
// repository, or else dir itself. A home folder that is kept in git is no project.
func Project(dir string) string {
	dir = resolve(dir)
	for root := dir; filepath.IsAbs(root) && !isBroad(root); root = filepath.Dir(root) {
		for _, marker := range []string{".git", ".hg", ".svn", ".jj"} {
			if _, err := os.Lstat(filepath.Join(root, marker)); err == nil {
				return root
			}
		}
	}
	return dir
}

// PluginFolders is what the code of an untrusted plugin in dir may read, whatever paths the plugin names.
func PluginFolders(dir string) []string { return []string{dir, Project(dir)} }

// isBroad reports whether dir holds more than a project: it is, or lies above,
// a home folder or a folder that all users share.
func isBroad(dir string) bool {
	if info, err := os.Stat(dir); err == nil && info.Mode()&os.ModeSticky != 0 && info.Mode()&0o002 != 0 {
		return true
	}
	return filepath.Dir(dir) == "/home" || slices.ContainsFunc(append(resolveAll([]string{os.Getenv("HOME")}), broadFolders()...),
		func(broad string) bool { return within(broad, []string{dir}) })
}

var broadFolders = sync.OnceValue(func() []string {
	folders := []string{"/", "/home", "/root", "/tmp", "/var/tmp", "/dev/shm"}
	if account, err := user.Current(); err == nil { // HOME may have been changed
		folders = append(folders, account.HomeDir)
	}
	return slices.Clip(resolveAll(folders))
})
