package remote

import (
	"context"
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sys/memfd"
)

// memoryBytes is the size of the shared file: the ring, the mailbox, then pinned regions. It is sparse.
const memoryBytes = 1 << 40

// NewMemory makes the file that a host shares with one plugin process.
func NewMemory() (*os.File, error) { return memfd.Sealed("hiploader-ring", memoryBytes) }

func mapRegion(file *os.File, offset int64, bytes int) ([]byte, error) {
	memory, err := unix.Mmap(int(file.Fd()), offset, bytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, driver.Errorf(driver.OutOfMemory, "mapping %d bytes of shared memory: %v", bytes, err)
	}
	// A child that a kernel forks would otherwise go on serving the host too.
	if err := unix.Madvise(memory, unix.MADV_DONTFORK); err != nil {
		return nil, errors.Join(err, unix.Munmap(memory))
	}
	return memory, nil
}

// populate faults pages in ahead of their use, so it may fail or end early without harm. It works in
// parts, since the process can map nothing else meanwhile.
func populate(ctx context.Context, memory []byte) {
	for part := range slices.Chunk(memory, 2<<20) {
		if ctx.Err() != nil || unix.Madvise(part, unix.MADV_POPULATE_READ) != nil {
			return
		}
	}
}
