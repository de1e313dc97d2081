package remote

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/memfd"
)

// memoryBytes is the size of the shared file: the ring, the mailbox, then pinned regions. It is sparse.
const memoryBytes = 1 << 40

// NewMemory makes the file that a host shares with one plugin process.
func NewMemory() (*os.File, error) { return memfd.Sealed("hiploader-ring", memoryBytes) }

func mapRegion(file *os.File, offset int64, bytes, flags int) ([]byte, error) {
	memory, err := unix.Mmap(int(file.Fd()), offset, bytes, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|flags)
	if err != nil {
		return nil, driver.Errorf(driver.OutOfMemory, "mapping %d bytes of shared memory: %v", bytes, err)
	}
	return memory, nil
}
