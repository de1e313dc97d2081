package ptxcheck

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/text/ptx"
)

// access is one use of memory by an instruction.
type access struct {
	operand      int    // which is its address
	space        string // empty for a generic address
	op           driver.Op
	bytes, align int
	guard        string // as an instruction's
	// atomic is set for volatile accesses too.
	atomic bool
	// A matrix has that many rows, pitch bytes apart, and bytes covers them all.
	rows, pitch int

	base   string // a register or a variable
	offset int64
	// array is the variable that it is certain to be meant for, or nil.
	array *ptx.Variable
}

// target is the space that it reaches, or is empty if that is unknown.
func (a *access) target() string {
	if a.array != nil {
		return a.array.Space
	}
	return a.space
}

// narrow reports whether only 32 bits of its address count.
func (a *access) narrow() bool { return a.space != "" && a.space != "global" }

func (a *access) bits() int {
	if a.narrow() {
		return 32
	}
	return 64
}

func isDynamic(v *ptx.Variable) bool { return v.Space == "shared" && v.Extern }

// space is the state space that an instruction names, such as "shared" or "shared::cluster".
func (s *statement) space() string {
	for _, m := range s.Modifiers {
		switch name, _, _ := strings.Cut(m, "::"); {
		case m == "shared::cluster":
			return m
		case name == "global" || name == "shared" || name == "local" || name == "const" || name == "param":
			return name
		}
	}
	return ""
}

// bytes is the size of the value that a load, a store or an atomic moves.
func (s *statement) bytes() int {
	bytes, lanes := 0, 1
	for _, m := range s.Modifiers {
		bytes, lanes = max(bytes, ptx.TypeBytes(m)), max(lanes, ptx.Lanes(m))
	}
	return bytes * lanes
}

// harmless are the instructions whose addresses need no check: hints, and uses of a barrier or a handle.
var harmless = []string{"prefetch", "prefetchu", "applypriority", "discard", "createpolicy", "mbarrier", "fence", "tex", "tld4", "txq", "suld", "sust", "sured", "suq"}

// add appends an instruction with its accesses. One with a complex access becomes several.
func (f *function) add(s *statement) {
	known := slices.Contains(harmless, s.Opcode) || s.Has("mbarrier") || s.space() == "param"
	switch {
	case known, s.Has("async") && s.Opcode != "cp", s.Has("bulk"):
	case s.Opcode == "ld" || s.Opcode == "ldu":
		known = f.addPlain(s, 1, driver.Read)
	case s.Opcode == "st":
		known = f.addPlain(s, 0, driver.Write)
	case s.Opcode == "atom":
		known = f.addPlain(s, 1, driver.Atomic)
	case s.Opcode == "red":
		known = f.addPlain(s, 0, driver.Atomic)
	case s.Opcode == "cp" && s.Has("ca", "cg"):
		known = f.addCopy(s)
	case s.Opcode == "ldmatrix" || s.Opcode == "stmatrix":
		known = f.addMatrixRows(s)
	case s.Opcode == "wmma" && s.Has("load", "store"):
		known = f.addMatrix(s)
	}
	if !known && (slices.ContainsFunc(s.Operands, ptx.Operand.IsAddress) || s.Has("mma_async")) {
		f.unchecked, f.hiddenWrites = append(f.unchecked, s), true
	}
	f.body = append(f.body, s)
}

// locate fills in the address, and fails if that is no register or variable plus a constant.
func (f *function) locate(s *statement, a *access) (ok bool) {
	a.base, a.offset, ok = s.Operand(a.operand).Address()
	bits := f.bits(a.base)
	addressable := bits == 64 || bits == 32 && a.narrow() || f.variable(a.base) != nil
	return ok && addressable && a.bytes > 0 && a.space != "shared::cluster" && -1<<30 < a.offset && a.offset < 1<<30
}

func (f *function) addPlain(s *statement, operand int, op driver.Op) bool {
	a := &access{operand: operand, space: s.space(), op: op, bytes: s.bytes(), align: s.bytes(), guard: s.Guard}
	a.atomic = op == driver.Atomic || s.Has("volatile", "relaxed", "acquire", "release")
	if !f.locate(s, a) {
		return false
	}
	s.accesses = []*access{a}
	return true
}

// insert appends instructions that have the place of s, and returns the last.
func (f *function) insert(s *statement, format string, args ...any) *statement {
	inserted, _ := ptx.ParseStatements(fmt.Sprintf(format, args...)) // its operands have been parsed before
	last := &statement{}
	for _, each := range inserted {
		last = &statement{Statement: each, at: s.at}
		f.body = append(f.body, last)
	}
	return last
}

// and returns a new predicate: whether a comparison holds, and guard too if there is one.
func (f *function) and(s *statement, guard, comparison, operands string) string {
	both := f.temporary(0)
	if guard == "" {
		f.insert(s, "setp.%s.u32 %s, %s;", comparison, both, operands)
	} else {
		f.insert(s, "setp.%s.and.u32 %s, %s, %s;", comparison, both, operands, guard)
	}
	return both
}

// firstLanes returns a register with the lane, and a predicate for the first lanes.
func (f *function) firstLanes(s *statement, count int) (lane, guard string) {
	lane = f.temporary(32)
	f.insert(s, "mov.u32 %s, %%laneid;", lane)
	return lane, f.and(s, s.Guard, "lt", fmt.Sprintf("%s, %d", lane, count))
}

// probe checks an access that no operand spells, and returns a predicate that says whether it is good.
func (f *function) probe(s *statement, a access) string {
	checked, good := f.temporary(a.bits()), f.temporary(0)
	probe := f.insert(s, "mov.b%d %s, [%s];", a.bits(), checked, a.base)
	a.operand, probe.probe, probe.accesses = 1, true, []*access{&a}
	f.insert(s, "setp.eq.b%d %s, %s, %s;", a.bits(), good, checked, a.base)
	return good
}

// address returns a new register with the whole address of a.
func (f *function) address(s *statement, a *access) string {
	whole := f.temporary(a.bits())
	f.insert(s, "%s add.s%d %s, %[3]s, %d;", f.loadBase(whole, a), a.bits(), whole, a.offset)
	return whole
}

// loadBase returns an instruction that puts the base of an access in a register of that access's width.
func (f *function) loadBase(to string, a *access) string {
	if v := f.variable(a.base); v != nil {
		return addressOf(to, v, a)
	}
	if f.bits(a.base) > a.bits() {
		return fmt.Sprintf("cvt.u32.u64 %s, %s;", to, a.base)
	}
	return fmt.Sprintf("mov.b%d %s, %s;", a.bits(), to, a.base)
}

// addressOf returns an instruction that gives a variable's address in the form that an access uses.
func addressOf(to string, v *ptx.Variable, a *access) string {
	if a.space == "" {
		return fmt.Sprintf("cvta.%s.u64 %s, %s;", v.Space, to, v.Name)
	}
	return fmt.Sprintf("mov.u%d %s, %s;", a.bits(), to, v.Name)
}

// addCopy is for cp.async, which may read fewer bytes than it writes, or none.
func (f *function) addCopy(s *statement) bool {
	_, size, _ := s.Operand(2).Sum()
	to := &access{space: "shared", op: driver.Write, bytes: int(size), align: int(size), guard: s.Guard}
	from := &access{operand: 1, space: "global", op: driver.Read, bytes: int(size), align: int(size), guard: s.Guard}
	limit, read, ok := s.Operand(2).Sum()
	if len(s.Operands) == 5 || len(s.Operands) == 4 && !s.Has("L2::cache_hint") {
		limit, read, ok = s.Operand(3).Sum()
	}
	if !ok || size != 4 && size != 8 && size != 16 || !f.locate(s, to) || !f.locate(s, from) {
		return false
	}
	s.accesses = []*access{to, from}
	switch {
	case limit == "" && read <= 0:
		s.accesses = s.accesses[:1]
	case limit == "":
		from.bytes = int(min(read, size))
	case f.bits(limit) == 0: // a predicate that says to read nothing
		reads := f.temporary(32)
		f.insert(s, "selp.u32 %s, 0, 1, %s;", reads, limit)
		from.guard = f.and(s, s.Guard, "ne", reads+", 0")
	default:
		// A whole copy is the rule. Of a part, the last byte is checked.
		from.guard = f.and(s, s.Guard, "ge", fmt.Sprintf("%s, %d", limit, size))
		last, end, allowed := f.temporary(32), f.temporary(64), f.temporary(32)
		f.insert(s, "sub.u32 %s, %s, 1; mad.wide.u32 %s, %[1]s, 1, %[4]s;", last, limit, end, f.address(s, from))
		partial := f.and(s, s.Guard, "lt", fmt.Sprintf("%s, %d", last, size-1))
		good := f.probe(s, access{space: "global", op: driver.Read, bytes: 1, align: 1, guard: partial, base: end})
		f.insert(s, "selp.u32 %s, %s, 0, %s;", allowed, limit, good)
		s.Operands[3] = ptx.Operand(allowed)
	}
	return true
}
