package cpu

import (
	"context"
	"errors"
	"maps"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

const (
	readWrite     = unix.PROT_READ | unix.PROT_WRITE
	anonymous     = unix.MAP_PRIVATE | unix.MAP_ANONYMOUS
	hugePageBytes = 2 << 20
	// maxFenced keeps the process, at two mappings for each, under Linux's
	// default limit of 65530. Past that the Go runtime itself would die.
	maxFenced = 28000
)

// memory allocates device memory with mmap. Package hip keeps freed buffers for reuse, so this need not be fast.
type memory struct {
	capacity int64

	mu     sync.Mutex
	live   map[driver.Ptr]allocation
	used   int64
	fenced int
}

type allocation struct {
	mapping []byte
	fenced  bool
}

func (m *memory) init(capacity int64) {
	m.capacity, m.live = capacity, map[driver.Ptr]allocation{}
}

func pointerTo(memory []byte) driver.Ptr { return driver.Ptr(dl.Address(memory)) }

func outOfMemory(bytes int, reason any) error {
	return driver.Errorf(driver.OutOfMemory, "out of memory: the CPU device cannot allocate %d bytes: %v", bytes, reason)
}

func (m *memory) Alloc(_ context.Context, bytes int) (driver.Ptr, error) { return m.allocate(bytes, 0) }

func (m *memory) AllocFenced(_ context.Context, bytes int) (driver.Ptr, error) {
	return m.allocate(bytes, os.Getpagesize())
}

func (m *memory) allocate(bytes, fence int) (driver.Ptr, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case int64(bytes) > m.capacity-m.used:
		return 0, outOfMemory(bytes, "that is more than the machine has left")
	case fence > 0 && m.fenced == maxFenced:
		return 0, outOfMemory(bytes, "too many guarded buffers are live")
	}
	mapping, err := unix.Mmap(-1, 0, max(bytes, 1)+2*fence, unix.PROT_NONE, anonymous)
	if err != nil {
		return 0, outOfMemory(bytes, err)
	}
	usable := mapping[fence : len(mapping)-fence]
	if err := unix.Mprotect(usable, readWrite); err != nil {
		return 0, errors.Join(outOfMemory(bytes, err), unix.Munmap(mapping))
	}
	if bytes >= hugePageBytes {
		_ = unix.Madvise(usable, unix.MADV_HUGEPAGE) // only advice
	}
	if fence > 0 {
		m.fenced++
	}
	m.used += int64(len(mapping))
	m.live[pointerTo(usable)] = allocation{mapping, fence > 0}
	return pointerTo(usable), nil
}

func (m *memory) free(p driver.Ptr) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	a, ok := m.live[p]
	if !ok {
		return driver.Errorf(driver.InvalidValue, "%#x is not an allocation of the CPU device", p)
	}
	delete(m.live, p)
	m.used -= int64(len(a.mapping))
	if a.fenced {
		m.fenced--
	}
	return unix.Munmap(a.mapping)
}

func (m *memory) release() (err error) {
	m.mu.Lock()
	live := maps.Clone(m.live)
	m.mu.Unlock()
	for p := range live {
		err = errors.Join(err, m.free(p))
	}
	return err
}

func (*memory) AllocHost(_ context.Context, bytes int) (driver.HostMemory, error) {
	mapping, err := unix.Mmap(-1, 0, max(bytes, 1), readWrite, anonymous)
	if err != nil {
		return driver.HostMemory{}, outOfMemory(bytes, err)
	}
	return driver.HostMemory{Bytes: mapping[:bytes], Ptr: pointerTo(mapping)}, nil
}

func (d *device) FreeHost(host driver.HostMemory) error {
	return d.whenUnused(func() error { return unix.Munmap(host.Bytes[:cap(host.Bytes)]) })
}

func (d *device) Free(p driver.Ptr) error {
	return d.whenUnused(func() error { return d.free(p) })
}

func (*memory) Pin(memory []byte) (driver.Ptr, error) { return pointerTo(memory), nil }

func (*memory) Unpin([]byte) error { return nil }
