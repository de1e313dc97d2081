package cpu

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// reserve maps inaccessible memory. Unlike [unix.Mmap], it lets that be unmapped in parts.
func reserve(bytes, flags int) ([]byte, error) {
	start, err := unix.MmapPtr(-1, 0, nil, uintptr(bytes), unix.PROT_NONE, flags)
	if err != nil {
		return nil, err
	}
	return unsafe.Slice((*byte)(start), bytes), nil
}

func unmap(memory []byte) error {
	return unix.MunmapPtr(unsafe.Pointer(unsafe.SliceData(memory)), uintptr(len(memory)))
}
