// Package monitor is the host's side of PTX that package ptxcheck has rewritten. It tells kernels which memory they
// may use and for how long to look for races, and turns what they record into findings.
package monitor

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"
	"unsafe"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/ptxcheck/layout"
	"github.com/hiploader/hiploader/internal/sys/round"
)

// Monitor watches the checked modules of one device, one launch at a time. Its memory is released with the device.
type Monitor struct {
	dev   driver.Device
	level driver.Sanitize

	mu sync.Mutex
	// The first module allocates these.
	link        layout.Link
	shadowBytes int
	stream      driver.Stream
	host        driver.HostMemory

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
	began       time.Time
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

// Prepare queues what a launch of one of the module's kernels needs, on that launch's stream. It returns the
// launch with the argument that the checks take.
func (m *Monitor) Prepare(ctx context.Context, module *Module, l *driver.Launch) (*driver.Launch, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	k := module.kernels[l.Function.Name]
	if k == nil {
		k = newKernel(module.Kernels[l.Function.Name])
		module.kernels[l.Function.Name] = k
	}
	budget, deadline := time.Second, uint64(layout.Never)
	if m.level != driver.SanitizeAll {
		budget, deadline = k.budgetFor(l), 0
	}
	m.launch = &launch{kernel: k, module: module, grid: l.Grid, block: l.Block, shared: int(l.SharedBytes), began: time.Now(), traces: budget > 0}
	settings := layout.Settings{Deadline: deadline}
	if k.Shared && budget > 0 {
		// A gap may lie between the static arrays and the dynamic one.
		cells := (l.Function.StaticShared + int(l.SharedBytes) + alignmentGap) * layout.CellBytes / max(module.CellSize, 1)
		bytes := round.Up(layout.SlotHeaderBytes+4*int(count(l.Block))+cells, 128)
		if slots := min(m.shadowBytes/bytes-1, layout.MaxSlots); slots > 0 {
			settings.SlotBytes, settings.SlotCount = uint32(bytes), uint32(slots)
		}
	}
	return m.withLimits(l, k.Limits, budget), m.send(ctx, l.Stream, settings, budget > 0)
}

// alignmentGap is the most that is expected between two shared arrays. A block with more says that it did not trace.
const alignmentGap = 128

func (m *Monitor) withLimits(l *driver.Launch, limits []layout.Limit, budget time.Duration) *driver.Launch {
	extended, function, start := *l, *l.Function, round.Up(len(l.Args), 8)
	function.Offsets = append(slices.Clip(function.Offsets), uint32(start))
	extended.Function, extended.Args = &function, make([]byte, start, start+8+8*len(limits))
	copy(extended.Args, l.Args)
	extended.Args = binary.LittleEndian.AppendUint64(extended.Args, uint64(budget))
	for _, limit := range limits {
		extended.Args = binary.LittleEndian.AppendUint64(extended.Args, m.valueOf(limit, l))
	}
	return &extended
}

func (m *Monitor) valueOf(limit layout.Limit, l *driver.Launch) uint64 {
	if limit.Param >= len(l.Function.Offsets) || int(l.Function.Offsets[limit.Param])+limit.Offset+8 > len(l.Args) {
		return 0
	}
	pointer := binary.LittleEndian.Uint64(l.Args[int(l.Function.Offsets[limit.Param])+limit.Offset:])
	i, found := m.find(driver.Ptr(pointer))
	if !found {
		i--
	}
	if i < 0 || pointer%uint64(limit.Align) != 0 {
		return 0
	}
	end := m.ranges[i][0] + m.ranges[i][1]
	room := end - min(end, pointer)
	return room - min(room, uint64(limit.Span-1))
}

// send brings the device's state up to date. Most launches that do not trace need nothing.
func (m *Monitor) send(ctx context.Context, s driver.Stream, settings layout.Settings, traces bool) error {
	stale := m.changed || traces || m.traced
	if m.changed {
		if err := m.sendRanges(ctx, s); err != nil {
			return err
		}
	}
	if m.marked {
		if err := m.clear(s, unsafe.Offsetof(state.Marks), unsafe.Sizeof(state.Marks)); err != nil {
			return err
		}
	}
	if m.marked, m.traced = false, traces; !stale {
		return nil
	}
	settings.Ranges, settings.RangeCount = uint64(m.table), uint64(len(m.ranges))
	return m.dev.Upload(ctx, s, driver.Ptr(m.link.State), bytesOf(settings))
}

func (m *Monitor) sendRanges(ctx context.Context, s driver.Stream) error {
	if len(m.ranges) > m.rangeRoom {
		room := max(4*len(m.ranges), 1024)
		table, err := m.dev.Alloc(ctx, 16*room) // the old one stays, since freeing waits for the whole device
		if err != nil {
			return err
		}
		m.table, m.rangeRoom = table, room
	}
	if len(m.ranges) > 0 {
		if err := m.dev.Upload(ctx, s, m.table, bytesOf(m.ranges...)); err != nil {
			return err
		}
	}
	m.changed = false
	return m.clear(s, unsafe.Offsetof(state.Addresses), unsafe.Sizeof(state.Addresses))
}

func (m *Monitor) clear(s driver.Stream, offset, bytes uintptr) error {
	return m.dev.Fill(s, driver.Ptr(m.link.State)+driver.Ptr(offset), 0, int(bytes))
}
