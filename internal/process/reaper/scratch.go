package reaper

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// removeScratch removes a folder of any depth, whatever its permissions. Deep
// folders are moved to the top, so that no path grows long and no descriptor is held.
// All that could write there has ended.
func removeScratch(scratch string) {
	if err := unix.Rmdir(scratch); err == nil || errors.Is(err, unix.ENOENT) {
		return
	}
	const longPath = 1024
	folders := []string{scratch}
	for i := 0; i < len(folders); i++ {
		entries, err := os.ReadDir(folders[i])
		if errors.Is(err, fs.ErrPermission) || unix.Access(folders[i], unix.W_OK|unix.X_OK) != nil {
			_ = os.Chmod(folders[i], 0o700)
			entries, _ = os.ReadDir(folders[i])
		}
		for _, entry := range entries {
			path := filepath.Join(folders[i], entry.Name())
			if !entry.IsDir() {
				_ = unix.Unlink(path) // there is nobody to tell
				continue
			}
			if len(path) > len(scratch)+longPath {
				if top := filepath.Join(scratch, rand.Text()); errors.Join(os.Chmod(path, 0o700), unix.Rename(path, top)) == nil {
					path = top
				}
			}
			folders = append(folders, path)
		}
	}
	for i := len(folders) - 1; i >= 0; i-- {
		_ = unix.Rmdir(folders[i])
	}
}
