package cpu

import (
	"context"
	"errors"
	"maps"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/spans"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

const (
	readWrite     = unix.PROT_READ | unix.PROT_WRITE
	anonymous     = unix.MAP_PRIVATE | unix.MAP_ANONYMOUS
	hugePageBytes = 2 << 20
	// maxFenced keeps the process, at two mappings for each, under Linux's
	// default limit of 65530. Past that the Go runtime itself would die.
	maxFenced = 28000
	// Checked mode gives some buffers fences that no 32-bit index can cross. That takes a quarter of the address space.
	wideFenceBytes, maxWide = 32 << 30, 512
)

// memory allocates device memory with mmap. Package hip keeps freed buffers for reuse, so this need not be fast.
type memory struct {
	capacity int64
	limited  bool // whether the address space is

	mu     sync.Mutex
	live   map[driver.Ptr]allocation
	used   int64
	fenced int
	wide   int // how many more buffers can have wide fences
	mapped spans.Index[bool]
	freed  freedRanges
	idle   idleRanges
}

type allocation struct {
	mapping []byte
	fence   int
}

func (a allocation) usable() []byte { return a.mapping[a.fence : len(a.mapping)-a.fence] }

func (m *memory) init(capacity int64) {
	m.capacity, m.live, m.mapped, m.idle = capacity, map[driver.Ptr]allocation{}, spans.New[bool](), idleRanges{}
	var limit unix.Rlimit
	m.limited = unix.Getrlimit(unix.RLIMIT_AS, &limit) != nil || limit.Cur != unix.RLIM_INFINITY
}

// widenFences does nothing if the address space is limited, since buffers might then find none.
func (m *memory) widenFences() {
	if !m.limited {
		m.wide = maxWide
	}
}

// reserves reports whether an address is in an allocation or its fences.
func (m *memory) reserves(address uint64) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	_, ok := m.mapped.Find(address, 1)
	return ok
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
	if err := m.shrinkFreed(); err != nil {
		return 0, err
	}
	a, err := m.place(bytes, fence)
	if err != nil && m.releaseFreed() == nil {
		a, err = m.place(bytes, fence)
	}
	if err != nil {
		return 0, outOfMemory(bytes, err)
	}
	usable := a.usable()
	if err := unix.Mprotect(usable, readWrite); err != nil {
		return 0, errors.Join(outOfMemory(bytes, err), unmap(a.mapping))
	}
	if bytes >= hugePageBytes {
		_ = unix.Madvise(usable, unix.MADV_HUGEPAGE) // only advice
	}
	m.count(a, 1)
	m.live[pointerTo(usable)] = a
	m.mapped.Add(uint64(pointerTo(a.mapping)), len(a.mapping), true)
	return pointerTo(usable), nil
}

// place finds addresses for a buffer and its fences.
func (m *memory) place(bytes, fence int) (allocation, error) {
	if fence == 0 {
		if mapping := m.idle.take(max(bytes, 1)); mapping != nil {
			return allocation{mapping, 0}, nil
		}
	} else if m.wide > 0 {
		if mapping, err := reserve(bytes+2*wideFenceBytes, anonymous); err == nil {
			return allocation{mapping, wideFenceBytes}, nil
		}
	}
	mapping, err := reserve(max(bytes, 1)+2*fence, anonymous)
	return allocation{mapping, fence}, err
}

func (m *memory) shrinkFreed() error {
	if m.limited {
		return m.freed.shrink(maxFreedRanges, maxFreedBytesIfLimited)
	}
	return m.freed.shrink(maxFreedRanges, maxFreedBytes)
}

func (m *memory) releaseFreed() error { return errors.Join(m.idle.release(), m.freed.shrink(0, 0)) }

// count adds an allocation to the totals, or with a sign of -1 takes it out.
func (m *memory) count(a allocation, sign int) {
	m.used += int64(sign * len(a.usable()))
	if a.fence > 0 {
		m.fenced += sign
	}
	if a.fence == wideFenceBytes {
		m.wide -= sign
	}
}

func (m *memory) free(p driver.Ptr) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	a, ok := m.live[p]
	if !ok {
		return driver.Errorf(driver.InvalidValue, "%#x is not an allocation of the CPU device", p)
	}
	delete(m.live, p)
	m.count(a, -1)
	m.mapped.Remove(uint64(pointerTo(a.mapping)))
	switch {
	case len(m.live) <= maxGaps:
		return errors.Join(m.idle.release(), m.discard(a))
	case a.fence == 0 && len(a.mapping) < hugePageBytes:
		return m.idle.put(a.mapping)
	default:
		return m.discard(a)
	}
}

// discard makes a freed buffer inaccessible.
func (m *memory) discard(a allocation) error {
	switch {
	case a.fence == 0 && m.fenced == 0: // outside checked mode
		return unmap(a.mapping)
	case a.fence > 0 && !m.limited: // checked mode frees many of these just before a launch that may use one
		return m.freed.add(a)
	default:
		return errors.Join(m.freed.add(a), m.shrinkFreed())
	}
}

func (m *memory) release() (err error) {
	m.mu.Lock()
	live := maps.Clone(m.live)
	m.mu.Unlock()
	for p := range live {
		err = errors.Join(err, m.free(p))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return errors.Join(err, m.releaseFreed())
}

func (*memory) AllocHost(_ context.Context, bytes int) (driver.HostMemory, error) {
	mapping, err := unix.Mmap(-1, 0, max(bytes, 1), readWrite, anonymous)
	if err != nil {
		return driver.HostMemory{}, outOfMemory(bytes, err)
	}
	pinned.add(uint64(pointerTo(mapping)), bytes)
	return driver.HostMemory{Bytes: mapping[:bytes], Ptr: pointerTo(mapping)}, nil
}

func (d *device) FreeHost(host driver.HostMemory) error {
	pinned.remove(uint64(host.Ptr))
	return d.whenUnused(func() error { return unix.Munmap(host.Bytes[:cap(host.Bytes)]) })
}

func (d *device) Free(p driver.Ptr) error {
	return d.whenUnused(func() error { return d.free(p) })
}

func (*memory) Pin(memory []byte) (driver.Ptr, error) {
	pinned.add(uint64(pointerTo(memory)), len(memory))
	return pointerTo(memory), nil
}

func (*memory) Unpin(memory []byte) error {
	pinned.remove(uint64(pointerTo(memory)))
	return nil
}
