package cpu

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The oldest freed ranges are released, at the latest by the next allocation, until the rest are within both limits.
const (
	maxFreedRanges, maxFreedBytes = 1024, 64 << 30
	maxFreedBytesIfLimited        = 64 << 20 // the program's own malloc may need the address space
)

// freedRanges keeps the addresses of freed buffers reserved, with no memory behind them. Linux would
// give them to this process's heaps and stacks, and a kernel's use of one would then not fault.
type freedRanges struct {
	ranges [][]byte // oldest first
	bytes  int
}

// add unmaps an allocation's fences, and leaves the range between them inaccessible.
func (f *freedRanges) add(a allocation) error {
	usable := a.usable()
	if _, err := unix.MmapPtr(-1, 0, unsafe.Pointer(&usable[0]), uintptr(len(usable)), unix.PROT_NONE, anonymous|unix.MAP_FIXED); err != nil {
		return errors.Join(err, unmap(a.mapping))
	}
	f.ranges, f.bytes = append(f.ranges, usable), f.bytes+len(usable)
	if a.fence == 0 {
		return nil
	}
	return errors.Join(unmap(a.mapping[:a.fence]), unmap(a.mapping[a.fence+len(usable):]))
}

func (f *freedRanges) shrink(ranges, bytes int) (err error) {
	for len(f.ranges) > ranges || f.bytes > bytes {
		err = errors.Join(err, unmap(f.ranges[0]))
		f.ranges, f.bytes = f.ranges[1:], f.bytes-len(f.ranges[0])
	}
	return err
}
