package sandbox

import (
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/sys/procfs"
)

// create opens a new file, as for a lock that is opened with O_RDONLY|O_CREAT.
func (b *broker) create(c *call, where location, flags int, mode uint64) (int, error) {
	parent, name := where.split()
	folder, err := parent.open(unix.O_PATH | unix.O_DIRECTORY)
	if err != nil {
		return -1, err
	}
	defer unix.Close(folder)
	if strings.HasSuffix(where.rest, "/") {
		return -1, unix.EISDIR
	}
	if path := pathOf(folder); !within(path, b.rules.Write) {
		b.logRefusal(refusedEntry, filepath.Join(path, name))
		return -1, unix.EACCES
	}
	return c.createIn(folder, name, flags|unix.O_EXCL, mode)
}

// openTmpfile gives the caller an unnamed file in the scratch folder.
func (b *broker) openTmpfile(c *call, flags int, mode uint64) response {
	folder, err := unix.Open(b.rules.Scratch, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return finish(err)
	}
	defer unix.Close(folder)
	fd, err := c.createIn(folder, ".", flags, mode)
	if err != nil {
		return finish(err)
	}
	return b.listener.addFd(c, fd, flags)
}

// createIn applies the caller's umask in place of the reaper's. The flags must make a new file.
func (c *call) createIn(folder int, name string, flags int, mode uint64) (int, error) {
	permissions := uint32(mode) & (unix.S_ISVTX | 0o777)
	if _, err := unix.Getxattr(descriptorPath(folder), "system.posix_acl_default", nil); err == nil {
		return unix.Openat(folder, name, flags|unix.O_CLOEXEC, permissions) // the folder's ACL replaces any umask
	}
	permissions &^= procfs.ReadStatus(int(c.thread)).Umask()
	fd, err := unix.Openat(folder, name, flags|unix.O_CLOEXEC, permissions)
	if err == nil {
		_ = unix.Fchmod(fd, permissions) // fails only on a file system without modes
	}
	return fd, err
}
