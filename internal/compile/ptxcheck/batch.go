package ptxcheck

import (
	"slices"
	"strings"

	"github.com/hiploader/hiploader/internal/text/ptx"
)

// batch is a stretch of straight code whose accesses are all checked at its start. The assembler moves no load
// across a branch, so a branch before each would make them wait for one another.
type batch struct {
	groups     []*group
	shared     []*group // those that are tested in place, and can still be joined
	statements []*statement
	// defined has the instruction of the batch that last wrote each register, and used has those that it mentions.
	defined map[string]*statement
	used    map[string]bool
	// movable has the instructions that could come before the checks, and is true for those that do.
	movable map[*statement]bool
	writes  bool // to memory that may be global
}

// maxGroups bounds the addresses that are live at once.
const maxGroups = 8

var (
	arithmetic  = []string{"mov", "add", "sub", "mul", "mad", "shl", "shr", "and", "or", "xor", "not", "neg", "min", "max", "cvt", "cvta", "selp", "setp", "bfe", "bfi", "lop3"}
	coordinates = []string{"%tid", "%ntid", "%ctaid", "%nctaid", "%laneid"}
)

// available reports whether a name has its present value at the checks too, or can be given it there.
func (b *batch) available(name string) bool {
	_, movable := b.movable[b.defined[name]]
	return movable || b.defined[name] == nil
}

// move puts the instructions that compute a name before the checks.
func (b *batch) move(name string) {
	if s := b.defined[name]; s != nil && !b.movable[s] {
		b.movable[s] = true
		for source := range s.sources {
			// A source that has been written since is no longer movable, and had its value before the batch.
			if _, movable := b.movable[b.defined[source]]; movable {
				b.move(source)
			}
		}
	}
}

// mayMove allows only the one definition of a register that the batch has not mentioned.
func (w *writer) mayMove(s *statement) bool {
	if s.Kind != ptx.Instruction || s.Guard != "" || s.probe || s.Has("cc") || !slices.Contains(arithmetic, s.Opcode) && !w.readsArgument(s) {
		return false
	}
	for name := range s.results {
		if len(w.definitions[name]) != 1 || w.batch.used[name] {
			return false
		}
	}
	for name := range s.sources {
		special := name[0] == '%' && !w.isRegister(name) && !slices.Contains(coordinates, name)
		if v, own := w.variables[name]; special || own && v == nil || !w.batch.available(name) {
			return false
		}
	}
	return true
}

func (f *function) readsArgument(s *statement) bool {
	name, _, _ := s.Operand(1).Address()
	return f.Kernel && s.Opcode == "ld" && slices.ContainsFunc(f.Params, func(p ptx.Variable) bool { return p.Name == name })
}

// append adds a statement, whose accesses have joined their groups.
func (w *writer) append(s *statement) {
	b := &w.batch
	if b.statements = append(b.statements, s); s.Kind != ptx.Instruction {
		return
	}
	for name := range s.sources {
		b.used[name] = true
	}
	if w.mayMove(s) {
		b.movable[s] = false
	}
	for name := range s.results {
		b.defined[name], b.used[name] = s, true
		b.shared = slices.DeleteFunc(b.shared, func(g *group) bool { return g.base == name || strings.TrimPrefix(g.guard, "!") == name })
	}
}

// admit makes sure that the addresses of a statement are known at the start of the batch, if need be by beginning another.
func (w *writer) admit(accesses []*access) {
	b := &w.batch
	fits := len(b.groups) > 0
	for _, a := range accesses {
		joins := slices.ContainsFunc(b.groups, func(g *group) bool { return g.takes(a) })
		fits = fits && b.available(a.base) && b.available(strings.TrimPrefix(a.guard, "!")) && (joins || len(b.groups) < maxGroups)
	}
	if !fits {
		w.endBatch()
	}
	for _, a := range accesses {
		for _, name := range []string{a.base, strings.TrimPrefix(a.guard, "!")} {
			b.move(name)
			b.used[name] = true
		}
	}
}

func (w *writer) endBatch() {
	b := &w.batch
	for _, s := range b.statements {
		if b.movable[s] {
			w.statement(s)
		}
	}
	w.checkAll(b.groups)
	for _, s := range b.statements {
		if !b.movable[s] {
			w.statement(s)
		}
	}
	*b = batch{defined: map[string]*statement{}, used: map[string]bool{}, movable: map[*statement]bool{}}
}

// sum says that a register holds another plus a constant.
type sum struct {
	source string
	added  int64
}

// fold spells an address by the register that it was made from in this straight code, so that neighbours form one group.
func (w *writer) fold(s *statement, a *access) {
	if known, ok := w.sums[a.base]; ok && !s.probe {
		a.base, a.offset = known.source, a.offset+known.added
	}
}

// noteSums follows a statement's effect on w.sums.
func (w *writer) noteSums(s *statement) {
	source, added, isSum := s.addedConstant()
	known, chained := w.sums[source]
	if chained {
		source, added = known.source, added+known.added
	}
	for name := range s.results {
		delete(w.sums, name)
		for _, derived := range w.derived[name] {
			delete(w.sums, derived)
		}
		delete(w.derived, name)
		if isSum && source != name && w.bits(source) == w.bits(name) && -1<<24 < added && added < 1<<24 {
			w.sums[name], w.derived[source] = sum{source, added}, append(w.derived[source], name)
		}
	}
}
