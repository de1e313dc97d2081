package monitor

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"time"
	"unsafe"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/ptxcheck/layout"
	"github.com/hiploader/hiploader/internal/sys/round"
)

// Launch queues what one of the module's kernels needs, and calls queue with the argument that the checks take added.
func (m *Monitor) Launch(ctx context.Context, module *Module, l *driver.Launch, queue func(*driver.Launch) error) error {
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
	m.launch = &launch{kernel: k, module: module, grid: l.Grid, block: l.Block, shared: int(l.SharedBytes), traces: budget > 0}
	settings := layout.Settings{Deadline: deadline}
	if k.Shared && budget > 0 {
		// A gap may lie between the static arrays and the dynamic one.
		cells := (l.Function.StaticShared + int(l.SharedBytes) + alignmentGap) * layout.CellBytes / max(module.CellSize, 1)
		bytes := round.Up(layout.SlotHeaderBytes+4*int(count(l.Block))+cells, 128)
		if slots := min(m.shadowBytes/bytes-1, layout.MaxSlots); slots > 0 {
			settings.SlotBytes, settings.SlotCount = uint32(bytes), uint32(slots)
		}
	}
	if err := m.send(ctx, l.Stream, settings, budget > 0); err != nil {
		return err
	}
	extended := m.withLimits(l, k.Limits, budget)
	if budget == 0 || m.level == driver.SanitizeAll {
		return queue(extended)
	}
	return cmp.Or(m.dev.Record(m.began, l.Stream), queue(extended), m.dev.Record(m.ended, l.Stream))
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
