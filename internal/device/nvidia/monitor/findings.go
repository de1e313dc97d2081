package monitor

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/ptxcheck/layout"
)

var kinds = map[uint32]driver.FindingKind{
	layout.BadAccess: driver.BadAddress, layout.BadShared: driver.BadAddress, layout.FailedAssertion: driver.FailedAssertion, layout.Trap: driver.Trap,
	layout.DataRace: driver.DataRace, layout.SuspectedRace: driver.SuspectedRace, layout.PoisonRead: driver.PoisonRead,
}

func kindOf(r layout.Record) uint32 { return r.Code % 8 }
func isFault(r layout.Record) bool  { return kindOf(r) <= layout.DataRace }

// Findings returns and forgets what the latest launch has recorded. That must have finished, and s be idle.
func (m *Monitor) Findings(ctx context.Context, s driver.Stream) ([]driver.Finding, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	l := m.launch
	if m.launch = nil; l == nil {
		return nil, nil
	}
	report := (*layout.Report)(unsafe.Pointer(&m.host.Bytes[0]))
	records := report.Records[:]
	if end := slices.IndexFunc(records, func(r layout.Record) bool { return r.Code == 0 }); end >= 0 {
		records = records[:end]
	}
	findings := l.findings(records, unix.ByteSliceToString(report.Assertion[:]))
	faulted := len(records) > 0 && isFault(records[0])
	m.charge(ctx, l, faulted)
	var err error
	if faulted && l.module.Heap && len(findings) > 0 && findings[0].Kind == driver.BadAddress {
		err = m.nameHeap(ctx, s, &findings[0])
	}
	if l.Shared && !faulted && !l.saidPartial && (report.Cut != 0 || !l.traces) {
		traced := make([]uint32, 1)
		if l.traces {
			err = m.dev.Download(ctx, s, bytesOf(traced...), driver.Ptr(m.link.State)+driver.Ptr(unsafe.Offsetof(state.Traced)))
		}
		l.saidPartial, findings = true, append(findings, m.partial(l, traced[0]))
	}
	clear(records)
	report.Cut, m.marked = 0, len(records) > 0
	return findings, err
}

// nameHeap says so if a bad address lies among the blocks that kernels have allocated.
func (m *Monitor) nameHeap(ctx context.Context, s driver.Stream, f *driver.Finding) error {
	const margin = 4096
	ends := make([]uint64, 2)
	err := m.dev.Download(ctx, s, bytesOf(ends...), driver.Ptr(m.link.State)+driver.Ptr(unsafe.Offsetof(state.HeapStart)))
	if f.Space == driver.GlobalSpace && ends[1] != 0 && ^ends[0]-margin <= f.Address && f.Address < ends[1]+margin {
		f.Space = driver.HeapSpace
	}
	return err
}

func (m *Monitor) partial(l *launch, traced uint32) driver.Finding {
	detail := fmt.Sprintf("races were looked for in %s of %s blocks", humanize.Comma(int64(traced)), humanize.Comma(count(l.grid)))
	switch {
	case traced > 0:
		detail += ", and not to the end of each"
	case !l.traces && l.left >= leastBudget:
		detail = "races are looked for only in runs 1, 2, 4, 8 and so on of a large launch that is repeated"
	case !l.traces:
		detail += " of a later launch, as earlier ones had used up the time for that"
	}
	if m.level != driver.SanitizeAll {
		detail += "; --sanitize all looks in all"
	}
	return driver.Finding{Kind: driver.Unchecked, Detail: detail, Access: driver.Access{ThreadUnknown: true}}
}

// findings sorts records, and keeps the first of each kind of fault.
func (l *launch) findings(records []layout.Record, assertion string) (findings []driver.Finding) {
	slices.SortStableFunc(records, func(a, b layout.Record) int {
		return cmp.Or(cmp.Compare(kindOf(a), kindOf(b)), cmp.Compare(a.Block.Z, b.Block.Z), cmp.Compare(a.Block.Y, b.Block.Y),
			cmp.Compare(a.Block.X, b.Block.X), cmp.Compare(a.Thread, b.Thread))
	})
	for i, r := range records {
		if !isFault(r) && isFault(records[0]) { // a fault causes notes that mislead
			break
		}
		if kinds[kindOf(r)] != "" && (i == 0 || kindOf(r) != kindOf(records[i-1]) || !isFault(r)) {
			findings = append(findings, l.finding(r, assertion))
		}
	}
	if !l.launched {
		for _, u := range l.Unchecked {
			access := l.access(uint32(u.Place), driver.Dim3{}, 0)
			access.ThreadUnknown = true
			findings = append(findings, driver.Finding{Kind: driver.Unchecked, Access: access, Detail: "the memory that " + u.Instruction + " uses is not checked"})
		}
	}
	l.launched = true
	return findings
}

// place does not trust its index, since a kernel that is only partly checked can write anywhere.
func (m *Module) place(index uint32) layout.Place {
	if int(index) >= len(m.Places) || uint(m.Places[index].File) >= uint(len(m.Files)) {
		return layout.Place{}
	}
	return m.Places[index]
}

func (l *launch) access(index uint32, block driver.Dim3, thread uint32) driver.Access {
	p, x, y := l.module.place(index), max(l.block.X, 1), max(l.block.Y, 1)
	a := driver.Access{Op: p.Op, Line: p.Line, Block: block, Thread: driver.Dim3{X: thread % x, Y: thread / x % y, Z: thread / x / y}}
	if p.Line > 0 {
		a.File = l.module.Files[p.File]
	}
	return a
}

func (l *launch) finding(r layout.Record, assertion string) driver.Finding {
	kind, index, array := kindOf(r), r.Code/8, r.Extra
	if kind == layout.BadAccess {
		return l.badAccess(r)
	}
	f, p := driver.Finding{Kind: kinds[kind], Access: l.access(index, r.Block, r.Thread)}, l.module.place(index)
	switch {
	case kind == layout.FailedAssertion:
		f.Detail = assertion
		return f
	case kind == layout.Trap:
		return f
	case kind == layout.BadShared:
		r.Address, array = r.Address&math.MaxUint32, r.Address>>32
		at := distance(r.Address, array)
		if within := !p.Array || at >= 0 && at+int64(p.Bytes) <= int64(l.arrayBytes(p)); within && r.Address%uint64(max(p.Align, 1)) != 0 {
			f.Kind, p.Bytes = driver.Misaligned, p.Align
		}
	case kind != layout.PoisonRead:
		f.Other = new(l.access(uint32(r.Extra)>>16, r.Block, uint32(r.Extra>>36)%1024))
		fallthrough
	case p.Space == driver.SharedSpace || r.Extra == 0: // the exact check gives the address of the word in Extra
		p.Space, r.Address, array = driver.SharedSpace, r.Address&math.MaxUint32, r.Address>>32
		r.Address -= r.Address % uint64(max(p.Align, 1)) // from the shadow cell to the access
	}
	l.locate(&f, p, r.Address, array)
	return f
}

// badAccess finds the first member of a group that is at fault.
func (l *launch) badAccess(r layout.Record) driver.Finding {
	members := []layout.Member{{}}
	if index := int(r.Code / 8); index < len(l.module.Groups) {
		members = l.module.Groups[index]
	}
	// The offsets from the lowest address that are good.
	from, to := int64(0), int64(min(r.Extra, math.MaxInt64))
	switch p := l.module.place(uint32(members[0][1])); {
	case p.Array:
		from = -distance(r.Address, r.Extra)
		to = from + int64(l.arrayBytes(p))
	case p.Space == driver.SharedSpace: // only the kernel knows where that ends
		if to = 0; r.Address%uint64(max(p.Align, 1)) != 0 {
			to = math.MaxInt64
		}
		members = []layout.Member{slices.MaxFunc(members, func(a, b layout.Member) int { return cmp.Compare(a[0], b[0]) })}
	case to == 0: // higher members may be good
		members = slices.SortedStableFunc(slices.Values(members), func(a, b layout.Member) int { return cmp.Compare(a[0], b[0]) })
	}
	kind, i := driver.BadAddress, slices.IndexFunc(members, func(m layout.Member) bool {
		return int64(m[0]) < from || int64(m[0]+l.module.place(uint32(m[1])).Bytes) > to
	})
	if i < 0 {
		kind, i = driver.Misaligned, 0
	}
	f, p := driver.Finding{Kind: kind, Access: l.access(uint32(members[i][1]), r.Block, r.Thread)}, l.module.place(uint32(members[i][1]))
	if kind == driver.Misaligned {
		p.Bytes = p.Align
	}
	l.locate(&f, p, r.Address+uint64(members[i][0]), r.Extra)
	return f
}

// distance is from an array to an address. One of 32 bits wraps round below zero.
func distance(address, array uint64) int64 {
	if array <= math.MaxUint32 {
		return int64(int32(address - array))
	}
	return int64(address - array)
}

func (l *launch) arrayBytes(p layout.Place) int { return cmp.Or(p.ArrayBytes, l.shared) }

func (l *launch) locate(f *driver.Finding, p layout.Place, address, array uint64) {
	f.Space, f.Address, f.Bytes = p.Space, address, p.Bytes
	if !p.Array || p.Space == driver.LocalSpace { // the compiler puts all of a thread's arrays in one
		return
	}
	f.Object = driver.Object{Name: p.Name, Base: array, Bytes: l.arrayBytes(p)}
	if array <= math.MaxUint32 { // any origin will do, and this one keeps a negative index below it
		f.Object.Base += 1 << 40
		f.Address = f.Object.Base + uint64(distance(address, array))
	}
}
