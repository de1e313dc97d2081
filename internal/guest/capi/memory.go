package capi

import (
	"errors"
	"maps"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/cpu"
	"github.com/hiploader/hiploader/internal/device/spans"
)

// origin is the call that made a region, and so the one that may release it.
type origin int

const (
	fromMalloc origin = iota
	fromMallocManaged
	fromHostAlloc
	fromHostRegister
	fromArgument // a buffer that the host passes to a function, and that lives as long as the process
	fromLibrary  // a __device__ variable of a native library
	fromModule   // a __device__ variable of a module
)

// region is memory that the device reaches. On the CPU device, the host reaches it at the same address.
type region struct {
	id      uintptr // that no other region has had
	base    uintptr
	bytes   int
	origin  origin
	flags   uint32
	release func() error // nil if the memory is not ours
}

// memory is the index of all regions.
type memory struct {
	regionsMu sync.Mutex
	byAddress spans.Index[*region]
	byBase    map[uintptr]*region
	allocated int64
	added     uintptr
}

func newMemory() memory {
	return memory{byAddress: spans.New[*region](), byBase: map[uintptr]*region{}}
}

func (m *memory) remember(r *region) {
	m.regionsMu.Lock()
	defer m.regionsMu.Unlock()
	m.add(r)
}

// rememberIfVacant refuses a region that shares a byte with another.
func (m *memory) rememberIfVacant(r *region) bool {
	m.regionsMu.Lock()
	defer m.regionsMu.Unlock()
	vacant := m.byAddress.Vacant(uint64(r.base), r.bytes)
	if vacant {
		m.add(r)
	}
	return vacant
}

func (m *memory) add(r *region) {
	m.added++
	r.id = m.added
	m.byAddress.Add(uint64(r.base), r.bytes, r)
	m.byBase[r.base] = r
	if r.release != nil {
		m.allocated += int64(r.bytes)
	}
}

// forget drops the region at base, if it came from one of those calls.
func (m *memory) forget(base uintptr, origins ...origin) *region {
	m.regionsMu.Lock()
	defer m.regionsMu.Unlock()
	r := m.byBase[base]
	if r == nil || !slices.Contains(origins, r.origin) {
		return nil
	}
	m.byAddress.Remove(uint64(base))
	delete(m.byBase, base)
	if r.release != nil {
		m.allocated -= int64(r.bytes)
	}
	return r
}

// forgetAll drops, and returns, every region that came from one of those calls.
func (m *memory) forgetAll(origins ...origin) (dropped []*region) {
	m.regionsMu.Lock()
	bases := slices.Collect(maps.Keys(m.byBase))
	m.regionsMu.Unlock()
	for _, base := range bases {
		if r := m.forget(base, origins...); r != nil {
			dropped = append(dropped, r)
		}
	}
	return dropped
}

func (m *memory) releaseAll() (err error) {
	for _, r := range m.forgetAll(fromHostRegister) {
		cpu.Unregister(r.base)
	}
	for _, r := range m.forgetAll(fromMalloc, fromMallocManaged, fromHostAlloc) {
		err = errors.Join(err, r.release())
	}
	return err
}

// regionAt is nil for ordinary host memory.
func (m *memory) regionAt(address uintptr) *region {
	m.regionsMu.Lock()
	defer m.regionsMu.Unlock()
	r, _ := m.byAddress.Find(uint64(address), 1)
	return r
}

// deviceRegionAt also finds a library's variable that is not in the index yet.
func (m *memory) deviceRegionAt(address uintptr) *region {
	r := m.regionAt(address)
	if r == nil && address != 0 {
		if bytes, ok := cpu.GlobalAt(address); ok {
			r = &region{base: address, bytes: bytes, origin: fromLibrary}
			m.remember(r)
		}
	}
	return r
}

// holds reports whether r has that many bytes from an address within it.
func (r *region) holds(address uintptr, bytes uint) bool {
	return r != nil && bytes <= uint(r.bytes)-uint(address-r.base)
}

func (rt *hipRuntime) symbol(size *uint, address uintptr, offset, bytes uint) error {
	if _, err := rt.cpu(); err != nil {
		return err
	}
	r := rt.deviceRegionAt(address)
	if r == nil || r.base != address || r.origin != fromLibrary {
		return invalidSymbol
	}
	if offset > uint(r.bytes) || !r.holds(address+uintptr(offset), bytes) {
		return driver.InvalidValue
	}
	return put(size, uint(r.bytes))
}

func (rt *hipRuntime) memGetInfo(available, total *uint) error {
	dev, err := rt.cpu()
	if err != nil {
		return err
	}
	rt.regionsMu.Lock()
	left := max(dev.Info().MemoryBytes-rt.allocated, 0)
	rt.regionsMu.Unlock()
	_, _ = put(available, uint(left)), put(total, uint(dev.Info().MemoryBytes)) // each is optional
	return nil
}

// sum returns a*b + c, or on overflow a size too large for any allocation.
func sum(a, b, c uint) uint {
	high, low := bits.Mul(a, b)
	total, carry := bits.Add(low, c, 0)
	if high != 0 || carry != 0 {
		return math.MaxUint
	}
	return total
}
