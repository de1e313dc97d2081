package ptxcheck

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/text/ptx"
)

// planTracing chooses the functions that report their accesses of shared memory, and the size of a shadow cell.
func (m *module) planTracing() {
	for _, f := range m.ordered {
		f.traces = f.Kernel && len(f.sharedArrays()) > 0
	}
	if !slices.ContainsFunc(m.ordered, func(f *function) bool { return f.traces }) {
		return
	}
	m.description.CellSize = 4
	for _, f := range m.ordered {
		if !f.Kernel { // a function that others may call cannot be given a parameter, and a recursive one has no stack to spare
			f.traces = !f.recurses() && !m.mentions[f.Name] && f.Linkage != ".visible" && !slices.ContainsFunc(f.Params, func(p ptx.Variable) bool { return p.Bytes == 0 })
		}
		for _, s := range f.body {
			for _, a := range s.accesses {
				if a.op != driver.Read && f.mayBeShared(a) {
					m.description.CellSize = min(m.description.CellSize, a.bytes)
					m.hiddenWrites = m.hiddenWrites || !f.traces
				}
			}
		}
	}
	m.hiddenWrites = m.hiddenWrites || m.mnemonics["mapa.u64"]
}

// sharedArrays lists those that a kernel can name, of the ones that it or its callees use.
func (f *function) sharedArrays() (arrays []*ptx.Variable) {
	for _, reached := range f.reached() {
		for _, v := range reached.shared {
			if f.variable(v.Name) == v && !slices.Contains(arrays, v) {
				arrays = append(arrays, v)
			}
		}
	}
	return arrays
}

func (f *function) mayBeShared(a *access) bool {
	if a.space != "" {
		return a.space == "shared"
	}
	switch o := f.originOf(ptx.Operand(a.base)); o.kind {
	case variable:
		return f.variable(o.name).Space == "shared"
	case parameter, pointerArgument:
		return false
	}
	return true
}

// How strongly an instruction acquires or releases. A relaxed sum orders nothing by the rules, but may in practice.
const weak, strong = 1, 2

// ordering reports whether an instruction may order threads, and how, as __hiploader_order takes that.
func (f *function) ordering(s *statement) (how int, orders bool) {
	const acquires, releases = 1, 4
	switch s.Opcode {
	case "bar", "barrier":
		counted := len(s.Operands) == 2 && !s.Has("red") || len(s.Operands) == 4
		if counted || s.Has("cluster", "arrive") {
			how = strong * (acquires + releases)
		}
		return how, !s.Has("warp")
	case "membar", "fence", "mbarrier":
		how = strong * (acquires + releases)
	case "call":
		if callee := f.module.functions[s.callee()]; (callee == nil || !callee.traces) && !slices.Contains(systemCalls, s.callee()) {
			how = strong * (acquires + releases)
		}
	case "ld":
		if s.Has("volatile", "relaxed", "acquire") {
			how = strong * acquires
		}
	case "st":
		if s.Has("volatile", "relaxed", "release") {
			how = strong * releases
		}
	case "atom", "red":
		if how = releases; s.Opcode == "atom" && f.usesResult(s) {
			how += acquires
		}
		if s.Has("cas", "exch", "acquire", "release", "acq_rel") {
			how *= strong
		}
	default:
		if s.Has("mbarrier", "mbarrier::complete_tx::bytes") {
			how = strong * releases
		}
	}
	return how, how != 0
}

func (f *function) usesResult(s *statement) bool {
	if f.used == nil {
		f.used = map[string]bool{}
		for _, each := range f.body {
			for name := range each.sources {
				f.used[name] = true
			}
		}
	}
	return slices.ContainsFunc(slices.Collect(s.results), func(name string) bool { return f.used[name] })
}

// trace is a call of the race detector that is yet to be written: for one write, or for reads from one base.
type trace struct {
	access
	store   *statement // if it has the values that are written
	members []member
}

// maxTraces bounds the addresses and values that are kept until the calls.
const maxTraces = 16

// addTrace notes an access for the next calls.
func (w *writer) addTrace(s *statement, a *access) {
	flags := 0
	if a.atomic || w.precedesAtomic[s] {
		flags |= flagAtomic
	}
	if a.op != driver.Read {
		flags |= flagWrites
	}
	if a.op != driver.Write && !w.module.hiddenWrites && !s.Has("exch") {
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
		if t.base == a.base && t.guard == a.guard && t.space == a.space && t.array == a.array {
			t.members = append(t.members, m)
			return
		}
	}
	t := &trace{access: *a, members: []member{m}}
	if s.Opcode == "st" && a.bytes <= 16 {
		t.store = s
		t.members[0].flags |= flagValue | (a.bytes-1)<<24
	}
	w.traced = append(w.traced, t)
}

// findFirstReads finds the plain reads that begin an atomic update, as in a loop of compare and swap.
func (f *function) findFirstReads() map[*statement]bool {
	type address struct {
		base   string
		offset int64
	}
	first, reads := map[*statement]bool{}, map[address][]*statement{}
	for _, s := range f.body {
		if s.Opcode == "bar" || s.Opcode == "barrier" {
			clear(reads)
		}
		for _, a := range s.accesses {
			key := address{a.base, a.offset}
			if v, offset := f.constantAddress(a.base); v != nil {
				key = address{v.Name, offset + a.offset}
			}
			switch a.op {
			case driver.Read:
				reads[key] = append(reads[key], s)
			case driver.Atomic:
				for _, read := range reads[key] {
					first[read] = true
				}
				delete(reads, key)
			}
		}
	}
	return first
}

// spoilsTraces reports whether a statement writes a register that a pending call needs.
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

// endTraces writes the pending calls, and then last if that is not empty. They come after the accesses,
// where the branch around them holds up no load.
func (w *writer) endTraces(last string) {
	if len(w.traced) == 0 && last == "" {
		return
	}
	w.endBatch()
	w.rarely("%_tracing", func() {
		w.printf("mov.u32 %%_more, 1; activemask.b32 %%_b32;")
		for _, t := range w.traced {
			w.writeTrace(t)
		}
		// Lanes part in the detector's loops, and old code relies on their running in step.
		w.printf("%s bar.warp.sync %%_b32; setp.ne.u32 %%_tracing, %%_more, 0;", last)
	})
	w.traced = nil
}

func (w *writer) writeTrace(t *trace) {
	guard := t.guard
	if t.narrow() {
		w.printf("%s", w.loadBase("%_at32", &t.access))
	} else {
		w.printf("%s add.s64 %%_a64, %%_at64, %d; isspacep.shared %%_fails, %%_a64;", w.loadBase("%_at64", &t.access), t.offset)
		w.printf("cvta.to.shared.u64 %%_a64, %%_a64; cvt.u32.u64 %%_at32, %%_a64; sub.s32 %%_at32, %%_at32, %d;", t.offset)
		w.printf("and.pred %%_fails, %%_fails, %s;", cmp.Or(guard, "%_fails"))
		guard = "%_fails"
	}
	if t.array != nil {
		w.printf("mov.u32 %%_a32, %s; st.local.u32 [$_frame+32], %%_a32;", t.array.Name)
	}
	if t.store != nil { // the same store again gives its bytes, whatever its operands' types
		types := slices.DeleteFunc(slices.Clone(t.store.Modifiers), func(m string) bool { return ptx.TypeBytes(m)+ptx.Lanes(m) == 0 })
		w.printf("st.local.%s [$_frame], %s;", strings.Join(types, "."), t.store.Operand(1))
	}
	w.printf("mov.u32 %%_a32, $_frame; %scall (%%_more), __hiploader_trace, (%%_context, %%_at32, %d, %%_a32);", prefix(guard), w.module.store(t.members))
}

func orderCall(s *statement, how int) string {
	return fmt.Sprintf("%scall __hiploader_order, (%%_context, %d);", prefix(s.Guard), how)
}
