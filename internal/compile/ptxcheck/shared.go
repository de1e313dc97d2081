package ptxcheck

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/text/ptx"
)

// Shared memory is quick, so a branch before its accesses would cost more than they do. A bad address is replaced
// with no branch, and sets %_failed. One branch at the end of the straight code then serves both for that and for
// tracing: it puts the addresses and values in a frame of local memory, and calls __hiploader_trace.

// trace is an entry of the frame that is yet to be written: for one write, or for reads from one base.
type trace struct {
	access
	bounded bool       // whether it is to be held to its array
	store   *statement // if it has the values that are written
	members []member
}

const (
	entryBytes = 32
	// The most entries of a frame. Their addresses and values take registers until the call, and frames take stack.
	kernelEntries, functionEntries = 16, 4
)

func (w *writer) tracesAreFull() bool {
	return len(w.traced) >= kernelEntries || !w.Kernel && len(w.traced) >= functionEntries
}

// holdStarts keeps the addresses of a kernel's arrays in registers. It adds a zero that the assembler does not know of, which
// would otherwise work each out again from a slow special register at every test.
func (w *writer) holdStarts() {
	const most = 4
	if w.starts = map[*ptx.Variable]string{}; w.Kernel {
		for _, v := range w.shared[:min(len(w.shared), most)] {
			w.starts[v] = w.temporary(32)
			w.printf("mov.u32 %s, %s; ld.param.u32 %%_a32, [$_launch+4]; add.u32 %[1]s, %[1]s, %%_a32;", w.starts[v], v.Name)
		}
	}
}

// confine makes an access use an address that is surely within its array, and leaves its own in a.base.
func (w *writer) confine(s *statement, a *access) {
	b, guard := &w.batch, strings.TrimPrefix(a.guard, "!")
	i := slices.IndexFunc(b.shared, func(g *group) bool { return g.takes(a) })
	if i < 0 {
		g := &group{access: *a, low: a.offset, high: a.offset, checked: w.temporary(32), original: w.temporary(32)}
		i, b.shared, b.statements = len(b.shared), append(b.shared, g), append(b.statements, &statement{confines: g})
		b.used[a.base], b.used[guard] = true, true
	}
	g := b.shared[i]
	g.redirect(s, a)
	a.base = g.original
}

func (w *writer) writeConfinement(g *group) {
	w.printf("%s mov.b32 %s, %s;", w.loadBase(g.checked, &g.access), g.original, g.checked)
	w.test(g)
	w.printf("%s selp.b32 %s, %%_a32, %[2]s, %%_fails; or.pred %%_failed, %%_failed, %%_fails;", w.narrowSink(g), g.checked)
}

// addTrace notes an access for the next call.
func (w *writer) addTrace(s *statement, a *access, bounded bool) {
	if a.rows > 0 { // each lane traces one
		a = new(*a)
		a.bytes -= (a.rows - 1) * a.pitch
	}
	flags := (a.align - 1) << alignmentShift
	if a.atomic || w.precedesAtomic[s] {
		flags |= flagAtomic
	}
	if a.op != driver.Read {
		flags |= flagWrites
	}
	if a.op != driver.Write && w.seesAllWrites() && !s.Has("exch") {
		flags |= flagReads
	}
	if a.op == driver.Atomic {
		if flags |= flagUpdate; !s.Has("add", "inc", "dec") {
			flags |= flagHarmless
		}
	}
	m := member{a.offset, a.bytes, w.module.place(s, a), flags}
	if m.place <<= 16; m.place >= 1<<31 { // a shadow cell has no room for it
		m.place = 0
	}
	for _, t := range slices.Backward(w.traced) {
		if a.op != driver.Read || t.op != driver.Read {
			break
		}
		if t.base == a.base && t.guard == a.guard && t.space == a.space && t.array == a.array && t.bounded == bounded && t.rows == a.rows && t.pitch == a.pitch {
			t.members = append(t.members, m)
			return
		}
	}
	t := &trace{access: *a, bounded: bounded, members: []member{m}}
	if s.Opcode == "st" && a.bytes <= 16 {
		t.store = s
		t.members[0].flags |= flagValue
	}
	w.traced = append(w.traced, t)
}

// spoilsTraces reports whether a statement writes a register that the next call needs.
func (w *writer) spoilsTraces(s *statement) bool {
	for name := range s.results {
		for _, t := range w.traced {
			if t.base == name || strings.TrimPrefix(t.guard, "!") == name || t.store != nil && slices.Contains(slices.Collect(t.store.Operand(1).Names), name) {
				return true
			}
		}
	}
	return false
}

// endTraces writes the call, and then last if that is not empty.
func (w *writer) endTraces(last string) {
	if len(w.traced) == 0 && last == "" {
		return
	}
	w.endBatch()
	w.printf("or.pred %%_any, %%_tracing, %%_failed; mov.pred %%_failed, 0;")
	w.rarely("%_any", func() {
		var members []member
		for i, t := range w.traced {
			w.writeEntry(t, (i+1)*entryBytes)
			for _, m := range t.members {
				m.flags |= (i + 1) << entryShift
				members = append(members, m)
			}
		}
		w.printf("activemask.b32 %%_b32;")
		if w.entries = max(w.entries, len(w.traced)); len(members) > 0 {
			w.printf("mov.u32 %%_a32, $_frame; call (%%_a32), __hiploader_trace, (%%_context, %%_epoch, %d, %%_a32); setp.ne.u32 %%_tracing, %%_a32, 0;", w.module.store(members))
		}
		// Lanes part in the detector's loops, and old code relies on a whole warp running in step. Part of a
		// warp is left to the assembler, since another part may be here with another mask.
		w.printf("%s setp.eq.s32 %%_fails, %%_b32, -1; @%%_fails bar.warp.sync -1;", last)
	})
	w.traced = nil
}

func (w *writer) writeEntry(t *trace, offset int) {
	guard := t.guard
	if t.narrow() {
		w.printf("%s", w.loadBase("%_at32", &t.access))
	} else {
		w.printf("%s add.s64 %%_a64, %%_at64, %d; isspacep.shared %%_fails, %%_a64;", w.loadBase("%_at64", &t.access), t.offset)
		w.printf("cvta.to.shared.u64 %%_a64, %%_a64; cvt.u32.u64 %%_at32, %%_a64; sub.s32 %%_at32, %%_at32, %d;", t.offset)
		w.printf("and.pred %%_fails, %%_fails, %s;", cmp.Or(guard, "%_fails"))
		guard = "%_fails"
	}
	if t.rows > 0 {
		w.printf("mov.u32 %%_a32, %%laneid; mad.lo.u32 %%_at32, %%_a32, %d, %%_at32; setp.lt.u32 %%_fails, %%_a32, %d;", t.pitch, t.rows)
		guard = "%_fails"
	}
	if t.bounded || t.array != nil {
		w.bounds(&group{access: access{space: "shared", array: t.array}, checked: "%_at32", low: t.offset})
	} else {
		w.printf("mov.u32 %%_start32, 0; mov.u32 %%_size, -2;")
	}
	if guard != "" { // a size of -1 says that it did not happen
		w.printf("selp.b32 %%_size, %%_size, -1, %s;", guard)
	}
	w.printf("st.local.u32 [$_frame+%d], %%_at32; st.local.v2.u32 [$_frame+%d], {%%_start32, %%_size};", offset+16, offset+24)
	if t.store != nil { // the same store again gives its bytes, whatever its operands' types
		types := slices.DeleteFunc(slices.Clone(t.store.Modifiers), func(m string) bool { return ptx.TypeBytes(m)+ptx.Lanes(m) == 0 })
		w.printf("st.local.%s [$_frame+%d], %s;", strings.Join(types, "."), offset, t.store.Operand(1))
	}
}
