package ptxcheck

import (
	"fmt"
	"slices"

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
					f.hiddenWrites = f.hiddenWrites || !f.traces && !f.Kernel
				}
			}
		}
	}
}

// seesAllWrites reports whether all writes to the shared memory that a function uses are traced.
func (f *function) seesAllWrites() bool {
	if f.allWrites == nil {
		m, reached := f.module, f.reached()
		f.allWrites = new(!m.mnemonics["mapa.u64"] && !slices.ContainsFunc(m.ordered, func(other *function) bool {
			return other.hiddenWrites && (!f.Kernel || slices.Contains(reached, other) || !other.Kernel && m.mentions[other.Name])
		}))
	}
	return *f.allWrites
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
	case "membar", "fence":
		if f.fencesOrder() {
			how = strong * (acquires + releases)
		}
	case "mbarrier":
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

func isFence(s *statement) bool   { return s.Opcode == "membar" || s.Opcode == "fence" }
func isBarrier(s *statement) bool { return s.Opcode == "bar" || s.Opcode == "barrier" }

// loopOf returns what a statement repeats, if it is a branch to an earlier label.
func (f *function) loopOf(i int) []*statement {
	if start, known := f.labels[string(f.body[i].Operand(0))]; known && start < i && f.body[i].Opcode == "bra" {
		return f.body[start:i]
	}
	return nil
}

// fencesOrder is false for a kernel in which no thread can wait for another, so that a fence stands in for a barrier.
func (f *function) fencesOrder() bool {
	if f.waits == nil {
		waits := !f.Kernel
		for i, s := range f.body {
			waits = waits || slices.Contains([]string{"call", "atom", "mbarrier"}, s.Opcode) || s.Has("volatile", "relaxed", "acquire") ||
				slices.ContainsFunc(f.loopOf(i), isFence)
		}
		f.waits = &waits
	}
	return *f.waits
}

// swaps reports whether the function has a compare and swap.
func (f *function) swaps() bool {
	return slices.ContainsFunc(f.body, func(s *statement) bool { return s.Opcode == "atom" && s.Has("cas") })
}

// findFirstReads finds the plain reads that begin an atomic update, as in a loop of compare and swap.
func (f *function) findFirstReads() map[*statement]bool {
	type address struct {
		base   string
		offset int64
	}
	addressOf := func(a *access) address {
		if v, offset := f.constantAddress(a.base); v != nil {
			return address{v.Name, offset + a.offset}
		}
		return address{a.base, a.offset}
	}
	first, reads := map[*statement]bool{}, map[address][]*statement{}
	update := func(s *statement) {
		if len(s.accesses) > 0 && s.accesses[0].op == driver.Atomic {
			for _, read := range reads[addressOf(s.accesses[0])] {
				first[read] = true
			}
		}
	}
	for i, s := range f.body {
		if update(s); isBarrier(s) {
			clear(reads)
		} else if len(s.accesses) > 0 && s.accesses[0].op == driver.Read {
			key := addressOf(s.accesses[0])
			reads[key] = append(reads[key], s)
		}
		for _, again := range f.loopOf(i) { // a loop's test is often at its end
			if isBarrier(again) {
				break
			}
			update(again)
		}
	}
	return first
}

func orderCall(s *statement, how int) string {
	return fmt.Sprintf("%scall __hiploader_order, (%%_context, %%_epoch, %d);", prefix(s.Guard), how)
}
