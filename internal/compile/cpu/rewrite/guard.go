package rewrite

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hiploader/hiploader/internal/text/lazy"
)

// Most small kernels begin by finding their element and checking that it is in
// range. In all but the last blocks every thread passes, and a second loop
// without the check vectorises with no masks, which is several times faster.

// These keep a large kernel, which gains little, from being compiled twice.
const (
	maxGuardedTokens = 250
	maxUnrolled      = 64 // passes through its innermost loop
)

var (
	globalIndex  = lazy.Regexp(`^=(threadIdx\+)?(blockIdx\*blockDim|blockDim\*blockIdx)(\+threadIdx)?$`)
	indexType    = lazy.Regexp(`^(const|int|unsigned|long|auto|size_t|u?int(32|64)_t|uint)+$`)
	comparisons  = set("< <= > >=")
	arithmetic   = set("+ - * ( )")
	impureTokens = union(assignments, steps, asmWords, set("{ ; new delete throw this operator and_eq or_eq xor_eq"))
	slowWords    = set("goto __syncthreads")
)

// index is a variable that holds a thread's position in the grid.
type index struct{ spelledType, axis string }

// hoistGuard makes the comparisons in a kernel's first `if` depend on the flag
// __hiploader_inside, and returns the condition under which __hiploader_block may set it.
func (s *source) hoistGuard(f function, params []parameter) (condition string) {
	whole := statement{kind: compound, children: s.statements(f.body)}
	if f.body.end-f.body.start > maxGuardedTokens || s.passes(whole) > maxUnrolled ||
		s.contains(f.body, slowWords) || s.keepingAddresses().has(f) {
		return ""
	}
	fixed, indexes := map[string]bool{}, map[string]index{}
	for _, p := range params {
		kind, _ := s.splitParameter(p.span)
		fixed[p.name] = kind == scalarType
	}
	for _, statement := range whole.children {
		if statement.kind == conditional && s.at(statement.start+1) == "(" && s.onlyReads(statement.header) {
			if condition = s.hoistComparisons(statement, indexes, fixed); condition != "" && !s.Clang {
				s.unroll(whole)
			}
			return condition
		}
		d, ok := s.declaration(span{statement.start, statement.end - 1})
		if !ok || len(d.declarators) == 0 {
			break
		}
		for _, one := range d.declarators {
			if !s.onlyReads(span{one.initialiser.start + 1, one.end}) || s.kindOfDeclarator(d.specifiers, one) > unknownType {
				return ""
			}
			delete(fixed, s.at(one.name))
			if i, ok := s.index(d.specifiers, one); ok && !one.pointer {
				indexes[s.at(one.name)] = i
			}
		}
	}
	return ""
}

// passes counts those through the innermost loop of s. It is too many unless each loop counts to a number.
func (ts tokens) passes(s statement) int {
	most := 1
	for _, child := range s.children {
		most = max(most, ts.passes(child))
	}
	if s.kind != loop {
		return most
	}
	_, condition, _, ok := ts.forParts(s.header)
	end, err := strconv.ParseUint(ts.at(condition.start+2), 10, 8)
	if !ok || condition.end != condition.start+3 || err != nil || strings.Contains(ts[s.start].lead, "#pragma") {
		return maxUnrolled + 1
	}
	return min(most*max(int(end), 1), maxUnrolled+1)
}

// unroll has g++ do that before it vectorises, so that it vectorises across threads.
func (ts tokens) unroll(whole statement) {
	whole.any(func(s statement) bool {
		if s.kind == loop {
			ts[s.start].lead += fmt.Sprint("\n#pragma GCC unroll ", maxUnrolled) + ts[s.start].marker()
		}
		return false
	})
}

// mayJoinBlocks reports whether blocks that are side by side can run as one with longer rows, in which threadIdx.x
// goes past blockDim.x. Nothing may then use threadIdx.x or blockIdx.x but the sum that makes an index of them.
func (s *source) mayJoinBlocks(f function) bool {
	first := s.statements(f.body)[0]
	d, _ := s.declaration(first.content())
	sum := slices.IndexFunc(d.declarators, func(one declarator) bool {
		i, ok := s.index(d.specifiers, one)
		return ok && i.axis == "x"
	})
	mayWait := s.converging.has(f) || s.firstWait(f, f.body) >= 0 // fibers are for the threads of one block
	if sum < 0 || mayWait || s.withImplicitCalls().has(f) || s.withPositionedObjects().has(f) {
		return false
	}
	for i, text := range s.in(f.body) {
		inSum := d.declarators[sum].start <= i && i < d.declarators[sum].end
		if !inSum && s.mayReadColumn(i) || text == "__shared__" || s.sharedEverywhere[text] {
			return false
		}
	}
	return true
}

// mayReadColumn matches a use of threadIdx.x or blockIdx.x, and any call but to the math library.
func (s *source) mayReadColumn(i int) bool {
	switch s.at(i) {
	case "threadIdx", "blockIdx":
		return s.at(i+1) != "." || s.at(i+2) == "x"
	case "(":
		return s.isName(i-1) && !s.isMath(s.at(i-1)) || s.closes(i-1) && !s.endsHeader(i-1) || s.at(i-1) == ">"
	}
	return false
}

// withImplicitCalls is the code that may run an operator, a constructor or a destructor of the user's.
func (s *source) withImplicitCalls() *reach {
	if s.implicitCalls == nil {
		s.implicitCalls = s.reachOfImplicit(func(signature) bool { return true })
	}
	return s.implicitCalls
}

// withPositionedObjects is the code that may make an object whose members may start from the thread's position.
func (s *source) withPositionedObjects() *reach {
	if s.positionedObjects == nil {
		seeds := map[int]bool{}
		for _, value := range s.memberInitialisers {
			for i := range s.in(value) {
				seeds[i] = s.mayReadColumn(i)
			}
		}
		s.positionedObjects = s.reachOf(func(i int) bool { return seeds[i] })
	}
	return s.positionedObjects
}

// onlyReads reports whether an expression has no assignment and no call.
func (ts tokens) onlyReads(e span) bool {
	for i, text := range ts.in(e) {
		if impureTokens[text] || text == "(" && i > e.start && (ts.isWord(i-1) || ts.closes(i-1) || ts.at(i-1) == ">") {
			return false
		}
	}
	return true
}

func (ts tokens) index(specifiers span, d declarator) (index, bool) {
	value := ts.join(d.initialiser, "")
	for _, axis := range []string{"x", "y", "z"} {
		plain := strings.ReplaceAll(value, "."+axis, "")
		if globalIndex().MatchString(plain) && strings.Count(plain, "threadIdx") == 1 && indexType().MatchString(ts.join(specifiers, "")) {
			return index{strings.Replace(ts.join(specifiers, " "), "auto", "unsigned", 1), axis}, true
		}
	}
	return index{}, false
}

func (s *source) hoistComparisons(guard statement, indexes map[string]index, fixed map[string]bool) string {
	// The usual outcome is to stay in the kernel.
	then := guard.children[0]
	leaves := s.at(then.start) == "return" || s.at(then.start+1) == "return"
	var conditions []string
	for start := guard.header.start; start < guard.header.end; {
		term := span{start, s.find(start, "&&", "||")}
		start = term.end + 1
		i, isIndex := indexes[s.at(term.start)]
		bound := span{term.start + 2, term.end}
		if !isIndex || !comparisons[s.at(term.start+1)] || !s.isFixed(bound, fixed) {
			continue
		}
		// A comparison that comes out the same for the first and last threads does so for all.
		conditions = append(conditions, fmt.Sprintf("__hiploader::indexes_fit(__hiploader_block.%s, blockDim.%[1]s)", i.axis))
		for _, thread := range []string{"0", "blockDim." + i.axis + " - 1"} {
			conditions = append(conditions, fmt.Sprintf("((%s)(__hiploader_block.%s * blockDim.%[2]s + %s) %s) == %t",
				i.spelledType, i.axis, thread, s.join(span{term.start + 1, term.end}, " "), !leaves))
		}
		s.before(term.start, fmt.Sprintf("(__hiploader_inside ? %t : ", !leaves))
		s.after(term.end-1, ")")
	}
	return strings.Join(conditions, " && ")
}

// isFixed reports whether e is arithmetic on numbers and parameters.
func (ts tokens) isFixed(e span, params map[string]bool) bool {
	for i, text := range ts.in(e) {
		dereference := text == "*" && !ts.isWord(i-1) && ts.at(i-1) != ")" && ts[i-1].kind != literal
		if dereference || !params[text] && !arithmetic[text] && ts[i].kind != literal {
			return false
		}
	}
	return !e.empty()
}
