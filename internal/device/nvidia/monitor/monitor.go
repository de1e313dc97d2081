// Package monitor is the host's side of PTX that package ptxcheck has rewritten. It tells kernels which memory they
// may use and for how long to look for races, and turns what they record into findings.
package monitor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"unsafe"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/ptxcheck/layout"
)

// Monitor watches the checked modules of one device, one launch at a time. Its memory is released with the device.
type Monitor struct {
	dev   driver.Device
	level driver.Sanitize

	mu sync.Mutex
	// The first module allocates these.
	link         layout.Link
	shadowBytes  int
	stream       driver.Stream
	host         driver.HostMemory
	began, ended driver.Event // around a launch that traces

	table     driver.Ptr // the copy of ranges, with room for rangeRoom
	traced    bool       // the latest launch did
	ranges    [][2]uint64
	changed   bool // ranges, or the loaded modules
	rangeRoom int
	marked    bool    // a launch has left marks, and perhaps slots that its ended threads did not give back
	launch    *launch // the latest, until its findings are taken
}

// Module is a loaded module that has checks.
type Module struct {
	layout.Description
	kernels map[string]*kernel
}

// launch is a run of a checked kernel.
type launch struct {
	*kernel
	module      *Module
	grid, block driver.Dim3
	shared      int // bytes of the dynamic array
	traces      bool
}

// New makes a Monitor. level is SanitizeAuto or SanitizeAll.
func New(dev driver.Device, level driver.Sanitize) *Monitor {
	return &Monitor{dev: dev, level: level}
}

// Close releases the one thing that closing the device does not. It comes after that.
func (m *Monitor) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.host.Bytes == nil {
		return nil
	}
	host := m.host
	m.host, m.launch = driver.HostMemory{}, nil
	return m.dev.FreeHost(host)
}

func (m *Monitor) find(start driver.Ptr) (int, bool) {
	return slices.BinarySearchFunc(m.ranges, uint64(start), func(r [2]uint64, start uint64) int { return cmp.Compare(r[0], start) })
}

// Allow lets later launches use a range of memory.
func (m *Monitor) Allow(start driver.Ptr, bytes int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := [2]uint64{uint64(start), uint64(bytes)}
	if i, found := m.find(start); !found {
		m.ranges, m.changed = slices.Insert(m.ranges, i, r), true
	} else if m.ranges[i] != r {
		m.ranges[i], m.changed = r, true
	}
}

// Overlaps reports whether any of a range is allowed.
func (m *Monitor) Overlaps(start driver.Ptr, bytes int) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	i, _ := m.find(start + driver.Ptr(bytes))
	return i > 0 && m.ranges[i-1][0]+m.ranges[i-1][1] > uint64(start)
}

// Forbid undoes Allow. It must also be called when a module has been unloaded, with any address.
func (m *Monitor) Forbid(start driver.Ptr) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if i, found := m.find(start); found {
		m.ranges = slices.Delete(m.ranges, i, i+1)
	}
	m.changed = true
}

func bytesOf[T any](values ...T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(values[0])))
}

var state layout.State // for its offsets

// zeroed allocates memory, which holds zeros once m.stream has been waited for.
func (m *Monitor) zeroed(ctx context.Context, bytes int) (driver.Ptr, error) {
	p, err := m.dev.Alloc(ctx, bytes)
	if err != nil {
		return 0, err
	}
	return p, m.dev.Fill(m.stream, p, 0, bytes)
}

func (m *Monitor) start(ctx context.Context) (err error) {
	if m.stream, err = m.dev.NewStream(); err != nil {
		return err
	}
	for _, event := range []*driver.Event{&m.began, &m.ended} {
		if *event, err = m.dev.NewEvent(); err != nil {
			return err
		}
	}
	sink, err := m.zeroed(ctx, layout.SinkBytes+int(unsafe.Sizeof(state)))
	if err != nil {
		return err
	}
	if m.host, err = m.dev.AllocHost(ctx, int(unsafe.Sizeof(layout.Report{}))); err != nil {
		return err
	}
	m.link.State, m.link.Report = uint64(sink)+layout.SinkBytes, uint64(m.host.Ptr)
	return nil
}

// maxDescription is far above that of any real module.
const maxDescription = 64 << 20

// Attach connects a loaded module, given the address of its variable ptxcheck.Symbol.
func (m *Monitor) Attach(ctx context.Context, symbol driver.Ptr) (*Module, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.link.State == 0 {
		if err := m.start(ctx); err != nil {
			return nil, err
		}
	}
	link := make([]layout.Link, 1)
	if err := m.dev.Download(ctx, m.stream, bytesOf(link...), symbol); err != nil {
		return nil, err
	}
	if link[0].DescriptionBytes == 0 || link[0].DescriptionBytes > maxDescription {
		return nil, errors.New("its checks are corrupt")
	}
	text, module := make([]byte, link[0].DescriptionBytes), &Module{kernels: map[string]*kernel{}}
	if err := m.dev.Download(ctx, m.stream, text, driver.Ptr(link[0].Description)); err != nil {
		return nil, err
	}
	if err := cmp.Or(json.Unmarshal(text, &module.Description), m.provideFor(ctx, module)); err != nil {
		return nil, err
	}
	link[0], m.changed = m.link, true
	return module, cmp.Or(m.dev.Upload(ctx, m.stream, symbol, bytesOf(link...)), m.dev.Wait(ctx, m.stream))
}

// provideFor allocates the shadows that a module needs.
func (m *Monitor) provideFor(ctx context.Context, module *Module) error {
	if module.Heap && m.link.HeapShadow == 0 {
		shadow, err := m.zeroed(ctx, layout.HeapShadowBytes)
		if err != nil {
			return err
		}
		m.link.HeapShadow = uint64(shadow)
	}
	if module.CellSize > 0 && m.link.Shadow == 0 {
		// Enough for all the shared memory there is. With less, blocks wait for a slot; with none, they say so.
		info := m.dev.Info()
		for bytes := min(info.Multiprocessors*info.MaxShared*(layout.CellBytes/4+1), int(info.MemoryBytes/64)); bytes >= 1<<20; bytes /= 4 {
			if shadow, err := m.dev.Alloc(ctx, bytes); err == nil {
				m.link.Shadow, m.shadowBytes = uint64(shadow), bytes
				break
			}
		}
	}
	return nil
}
