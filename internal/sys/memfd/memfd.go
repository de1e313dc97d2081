// Package memfd makes the files through which a host shares memory with a plugin.
package memfd

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Sealed makes a sparse file whose size cannot change, so that a plugin cannot
// cut the host's mappings short.
func Sealed(name string, bytes int64) (*os.File, error) {
	fd, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	file := os.NewFile(uintptr(fd), name)
	if err = file.Truncate(bytes); err == nil {
		_, err = unix.FcntlInt(file.Fd(), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK|unix.F_SEAL_GROW|unix.F_SEAL_SEAL)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
