package ptxcheck

import (
	"fmt"
	"slices"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/ptxcheck/layout"
	"github.com/hiploader/hiploader/internal/sys/round"
	"github.com/hiploader/hiploader/internal/text/ptx"
)

// group is accesses at constant distances from one register, which one test covers.
type group struct {
	access           // the first
	low, high int64  // the offsets that they cover
	checked   string // the register that they use instead: base, unless one of them is bad
	original  string // a copy of base, for a group in shared memory
	members   []member
}

// member is an entry in the module's table of accesses.
type member struct {
	offset              int64
	bytes, place, flags int
}

// The flags of a member. In the entry for a whole group, the lowest byte is its alignment less one.
const (
	alignmentMask = 0xFF
	flagAtomic    = 1 // as in races.ptx
	flagHarmless  = 4
	flagLast      = 1 << 8 // of its group
	flagReads     = 1 << 9 // so that it is a finding if nothing has written there
	flagWrites    = 1 << 10
	flagUpdate    = 1 << 11
	flagValue     = 1 << 12 // the bytes that it writes are known
	// A traced access also has the number of its entry in the frame, and its alignment less one.
	entryShift, alignmentShift = 16, 24
)

// code is that of a [layout.Record].
func code(kind, index int) int { return 8*index + kind }

// sinkOffset is the distance from the state to the memory that takes a bad access.
func sinkOffset(op driver.Op) int64 {
	if op == driver.Read {
		return -layout.SinkBytes
	}
	return -layout.MaxSpan
}

// store adds members to the table, and returns their offset in it.
func (m *module) store(members []member) int {
	offset := 4 * len(m.table)
	for _, each := range members {
		m.table = append(m.table, int(each.offset), each.bytes, each.place, each.flags)
	}
	m.table[len(m.table)-1] |= flagLast
	return offset
}

// reservedShared is how much shared memory the driver keeps before a block's own, from sm_80.
const reservedShared = 1024

// takes reports whether a may join the group. All must fit in the place to which a bad group is sent.
func (g *group) takes(a *access) bool {
	limit := int64(layout.MaxSpan)
	if a.array != nil && !isDynamic(a.array) {
		limit = min(limit, int64(a.array.Bytes))
	} else if a.target() == "shared" {
		limit = reservedShared
	}
	return g.base == a.base && g.guard == a.guard && g.space == a.space && g.array == a.array && (g.op == a.op || a.narrow()) && g.align == a.align &&
		(g.offset-a.offset)%int64(a.align) == 0 && max(g.high, a.offset+int64(a.bytes))-min(g.low, a.offset) <= limit
}

// resolve finds the array of an access, and reports whether it needs a check.
func (f *function) resolve(a *access) bool {
	if o := f.originOf(ptx.Operand(a.base)); o.kind == variable {
		if v := f.variable(o.name); (a.space == "" || a.space == v.Space) && v.Bytes < 1<<31 && (isDynamic(v) || v.Bytes > 0 && !v.Extern) {
			a.array = v
		}
		// An atomic update of a byte uses its whole word, which may reach beyond the array.
		if v := a.array; v != nil && a.bytes == 4 && (v.Align < 4 || v.Bytes%4 != 0) && f.swaps() {
			a.array = nil
		}
	}
	if v, offset := f.constantAddress(a.base); v != nil && v == a.array && !isDynamic(v) {
		offset += a.offset
		return offset < 0 || offset+int64(a.bytes) > int64(v.Bytes) || offset%int64(a.align) != 0 || v.Align < a.align
	}
	return a.array != nil || a.space != "local" && a.space != "const"
}

// maxParamBytes is what every GPU takes.
const maxParamBytes = 4096

// limitFor finds the kernel's argument that a group derives from, and returns the offset of the limit for the two.
func (f *function) limitFor(g *group) (argument origin, offset int, ok bool) {
	argument = f.origins[g.base].asPointer()
	if argument.kind != pointerArgument || argument.offset < 0 {
		return argument, 0, false
	}
	param := slices.IndexFunc(f.Params, func(p ptx.Variable) bool { return p.Name == argument.name })
	limit := layout.Limit{Param: param, Offset: int(argument.offset), Span: int(g.high - g.low), Align: g.align}
	if !slices.Contains(f.limits, limit) && f.paramBytes()+8*(len(f.limits)+2) <= maxParamBytes {
		f.limits = append(f.limits, limit)
	}
	i := slices.Index(f.limits, limit)
	return argument, 8 + 8*i, i >= 0
}

func (f *function) paramBytes() (bytes int) {
	for _, p := range f.Params {
		bytes = round.Up(bytes, p.Align) + p.Bytes
	}
	return round.Up(bytes, 8)
}

// bounds sets %_start and %_size for a group that may use only an array, or only shared memory.
func (w *writer) bounds(g *group) (start string) {
	start = fmt.Sprintf("%%_start%d", g.bits())
	switch {
	case g.array == nil: // the top byte is the block's rank in its cluster
		w.printf("add.s32 %s, %s, %d; and.b32 %[1]s, %[1]s, %[4]d;", start, g.checked, g.low, ^sharedMask)
		w.printf("mov.u32 %%_size, %%total_smem_size; add.u32 %%_size, %%_size, %d;", reservedShared)
	case isDynamic(g.array):
		w.printf("%s mov.u32 %%_size, %%dynamic_smem_size;", addressOf(start, g.array, &g.access))
	default:
		w.printf("%s mov.u32 %%_size, %d;", addressOf(start, g.array, &g.access), g.array.Bytes)
	}
	if held := w.starts[g.array]; held != "" && g.narrow() {
		w.printf("mov.b32 %s, %s;", start, held)
	}
	return start
}

func (g *group) confined() bool { return g.array != nil || g.space == "shared" }

// test sets %_fails unless the group is surely good. It has no branch, so the assembler can still overlap loads.
func (w *writer) test(g *group) {
	bits, span := g.bits(), g.high-g.low
	w.printf("add.s%d %%_at%[1]d, %s, %d;", bits, g.checked, g.low)
	aligned := fmt.Sprintf("%%_at%d", bits) // the register whose alignment is to be tested, if any
	if g.confined() {
		if g.array != nil && g.array.Align >= g.align && w.aligned(g) {
			aligned = ""
		}
		start := w.bounds(g)
		w.printf("max.u32 %%_a32, %%_size, %d; sub.u32 %%_a32, %%_a32, %[1]d; cvt.u64.u32 %%_a64, %%_a32;", span-1)
		w.printf("sub.s%d %%_b%[1]d, %%_at%[1]d, %s; setp.ge.u%[1]d %%_fails, %%_b%[1]d, %%_a%[1]d;", bits, start)
	} else if argument, limit, ok := w.limitFor(g); ok {
		w.printf("ld.param.u64 %%_b64, [%s+%d]; ld.param.u64 %%_a64, [$_launch+%d];", argument.name, argument.offset, limit)
		w.printf("sub.s64 %%_b64, %%_at64, %%_b64; setp.ge.u64 %%_fails, %%_b64, %%_a64;")
		if aligned = "%_b64"; w.aligned(g) {
			aligned = ""
		}
	} else {
		w.printf(`shr.u64 %%_a64, %%_at64, 21; cvt.u32.u64 %%_a32, %%_a64; mul.lo.u32 %%_a32, %%_a32, %d; shr.u32 %%_a32, %%_a32, %d;
ld.const.u64 %%_a64, [%s]; mad.wide.u32 %%_a64, %%_a32, 16, %%_a64; ld.global.v2.u64 {%%_b64, %%_a64}, [%%_a64+%d];
sub.s64 %%_b64, %%_at64, %%_b64; setp.ge.u64 %%_fails, %%_b64, %%_a64;
add.s64 %%_b64, %%_b64, %d; setp.gt.or.u64 %%_fails, %%_b64, %%_a64, %%_fails;`, hash, 32-layout.AddressBits, link("State"), stateOffset("Addresses"), span)
	}
	if aligned != "" && g.align > 1 {
		w.printf("cvt.u32.u%d %%_a32, %s; and.b32 %%_a32, %%_a32, %d; setp.ne.or.u32 %%_fails, %%_a32, 0, %%_fails;", bits, aligned, g.align-1)
	}
	if g.guard != "" {
		w.printf("and.pred %%_fails, %%_fails, %s;", g.guard)
	}
}

// check writes what follows a failed test: of this group or of another. For a confined group the test is exact.
func (w *writer) check(g *group) {
	m := w.module
	var members []layout.Member
	entries := []member{{sinkOffset(g.op), int(g.high - g.low), code(layout.BadAccess, len(m.description.Groups)), g.align - 1}}
	if g.atomic && g.bytes == 4 {
		entries[0].flags |= flagUpdate
	}
	for _, each := range g.members {
		members = append(members, layout.Member{int(each.offset - g.low), each.place})
		if each.flags&flagReads != 0 {
			entries = append(entries, member{offset: each.offset - g.low, place: code(layout.PoisonRead, each.place)})
		}
	}
	m.description.Groups = append(m.description.Groups, members)
	if !g.confined() {
		m.checks, m.generic = true, m.generic || g.space == ""
		w.printf("add.s64 %%_at64, %s, %d; %scall (%%_at64), __hiploader_check, (%%_at64, %d); sub.s64 %[1]s, %%_at64, %[2]d;", g.checked, g.low, prefix(g.guard), m.store(entries))
		return
	}
	w.test(g)
	w.rarely("%_fails", func() {
		if g.narrow() {
			w.printf("cvt.u64.u32 %%_at64, %%_at32; cvt.u64.u32 %%_start64, %%_start32;")
		}
		w.printf("call __hiploader_record, (%d, %%_at64, %%_start64);", entries[0].place)
		if g.narrow() {
			w.printf("%s mov.b32 %s, %%_a32;", w.narrowSink(g), g.checked)
		} else {
			w.printf("ld.const.u64 %%_a64, [%s]; add.s64 %s, %%_a64, %d;", link("State"), g.checked, sinkOffset(g.op)-g.low)
		}
	})
}

// narrowSink sets %_a32 to a base for a bad group that cannot reach the sink: the start of its array, or of the shared memory.
func (w *writer) narrowSink(g *group) string {
	if g.array == nil || isDynamic(g.array) || g.space == "shared" && !w.module.clusters {
		return fmt.Sprintf("mov.u32 %%_a32, %d;", -g.low)
	}
	return fmt.Sprintf("and.b32 %%_a32, %%_start32, %d; sub.s32 %%_a32, %%_a32, %d;", -g.align, g.low)
}

func prefix(guard string) string {
	if guard == "" {
		return ""
	}
	return "@" + guard + " "
}

// checkAll tests the groups, and then has one branch for them all.
func (w *writer) checkAll(groups []*group) {
	if len(groups) == 0 {
		return
	}
	mayReadPoison := func(g *group) bool {
		return slices.ContainsFunc(g.members, func(m member) bool { return m.flags&flagReads != 0 })
	}
	if slices.ContainsFunc(groups, mayReadPoison) {
		w.printf("mov.pred %%_any, %%_tracing;")
	} else {
		w.printf("mov.pred %%_any, 0;")
	}
	for _, g := range groups {
		w.printf("%s", w.loadBase(g.checked, &g.access))
		w.test(g)
		w.printf("or.pred %%_any, %%_any, %%_fails;")
	}
	w.rarely("%_any", func() {
		for _, g := range groups {
			w.check(g)
		}
		if slices.ContainsFunc(groups, mayReadPoison) {
			w.printf("ld.const.u64 %%_a64, [%s]; ld.global.u64 %%_a64, [%%_a64+%d];", link("State"), stateOffset("Deadline"))
			w.printf("mov.u64 %%_b64, %%globaltimer; setp.lt.and.u64 %%_tracing, %%_b64, %%_a64, %%_tracing;")
		}
	})
}

// join puts an access in one of the batch's groups, and makes it use that group's register.
func (w *writer) join(s *statement, a *access) {
	b := &w.batch
	i := slices.IndexFunc(b.groups, func(g *group) bool { return g.takes(a) })
	if i < 0 {
		i, b.groups = len(b.groups), append(b.groups, &group{access: *a, low: a.offset, high: a.offset, checked: w.temporary(a.bits())})
	}
	g := b.groups[i]
	flags := 0
	// The check comes before the whole batch, and so would not see what that writes.
	if a.op != driver.Write && !g.confined() && !b.writes && !s.Has("exch") {
		flags |= flagReads
	}
	b.writes = b.writes || a.op != driver.Read && a.target() != "shared"
	g.members = append(g.members, member{a.offset, a.bytes, w.module.place(s, a), flags})
	g.redirect(s, a)
}

// redirect makes an access use the group's register.
func (g *group) redirect(s *statement, a *access) {
	g.low, g.high, a.base = min(g.low, a.offset), max(g.high, a.offset+int64(a.bytes)), g.checked
	s.Operands[a.operand] = ptx.Operand(fmt.Sprintf("[%s+%d]", a.base, a.offset))
	if s.probe {
		s.Operands[a.operand] = ptx.Operand(a.base)
	}
}
