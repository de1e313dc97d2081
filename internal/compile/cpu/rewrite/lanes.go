package rewrite

import (
	"fmt"
	"maps"
	"slices"
)

// The lanes of a GPU's warp run together, and ours one at a time. This file marks the
// code that could tell the difference, as hiploader/cpu/place.h needs.

// mayConverge reports whether a part of a function may get to an operation that has no mask.
func (s *source) mayConverge(f function, part span) bool {
	// What it calls may be a lambda or an object, whose name shows nothing.
	return s.converging.first(part) >= 0 || s.converging.templates || s.converging.everywhere || !f.kernel
}

// place has a statement record that the thread has got to it.
func (s *source) place(one statement, place string) {
	if one.kind == compound || one.kind == labelled && s.at(one.start) != "[" || one.empty() {
		return
	}
	s.keepStoresInStep(one)
	mark := fmt.Sprintf("%s.enter(%d); ", place, one.start)
	if s.joins[one.start] {
		mark += fmt.Sprintf("__hiploader::lockstep(%d); ", one.start)
	}
	s.wrap(one.span, mark, "")
}

// placeConditionalCalls is for the calls that only some lanes of a statement make: those after ?, && or ||.
func (s *source) placeConditionalCalls(f function) {
	if !s.converging.has(f) || s.contains(f.head, constexprWord) {
		return
	}
	conditionalEnd := 0
	for i := f.body.start; i < f.body.end; i++ {
		switch text := s.at(i); {
		case typeOfWords[text], text == "sizeof", text == "constexpr" && s.at(i-1) == "if":
			i = s.next(i+1) - 1
		case text == "constexpr", text == "static_assert", text == "__shared__":
			i = s.find(i, ";")
		case text == "?", text == "||", text == "&&" && !s.isKnownType(span{i - 1, i}):
			conditionalEnd = max(conditionalEnd, s.find(i, ";", "{"))
		case i < conditionalEnd && s.isName(i) && !s.isName(i-1):
			open := i + 1
			if s.at(open) == "<" && s.templates[text] {
				open = s.nextInType(open)
			}
			isObject := s.signatures[text] == nil && !s.isMember(i) && !s.isTypeName(i) && s.isVariable(text, span{f.params.start, f.body.end + 1})
			if s.at(open) == "(" && (masklessOperations[text] || s.converging.names[text] && !s.isTypeName(i) || isObject) {
				s.before(s.operandStart(open), fmt.Sprintf("((__builtin_is_constant_evaluated() ? __hiploader::Call() : __hiploader::Place(%d).call()), ", i))
				s.after(s.partner(open), ")")
			}
		}
	}
}

// findStores notes the assignments of a statement that are to an element or a member.
func (s *source) findStores(one statement) {
	if _, declares := s.declaration(one.content()); one.kind != simple || declares || keywords[s.at(one.start)] && !casts[s.at(one.start)] && s.at(one.start) != "this" {
		return
	}
	for target, equals := range s.targets(one) {
		if s.contains(target, elementMarks) && !s.contains(target, openingBrace) {
			s.stores[equals] = true
		}
	}
}

var elementMarks = set("[ * ->")

// targets maps what a statement surely assigns to, to its assignment.
func (ts tokens) targets(one statement) map[span]int {
	targets := map[span]int{}
	for start, i := one.start, one.start; i < one.end && ts.at(i) != "?" && ts.at(i) != "&&" && ts.at(i) != "||"; i = ts.nextInType(i) {
		if assignments[ts.at(i)] {
			targets[span{start, i}] = i
		}
		if assignments[ts.at(i)] || ts.at(i) == "," {
			start = i + 1
		}
	}
	return targets
}

// keepStoresInStep is for `s[t] += s[t + 16];`. If the compiler finds s to be volatile,
// all lanes read before any writes, and all write before any goes on.
func (s *source) keepStoresInStep(one statement) {
	if one.kind != simple {
		return
	}
	targets := s.targets(one)
	for _, target := range slices.SortedFunc(maps.Keys(targets), func(a, b span) int { return a.start - b.start }) {
		if s.stores[targets[target]] {
			call := "__hiploader::lockstep_if_volatile<decltype((" + s.join(target, " ") + "))>"
			// C++ evaluates the right side of an assignment first.
			s.before(target.start, fmt.Sprintf("(%s(%d), ", call, one.start))
			s.after(target.end-1, ")")
			s.before(one.end-1, fmt.Sprintf(", %s(%d)", call, one.end-1))
		}
	}
}

// access is a use of shared memory, by how it is spelt.
type access struct {
	array, element string
	store          bool
}

// findJoins is for code that counts on lanes being in step without saying so. Between
// two statements of one list, where one stores to a __shared__ variable and the other
// may read what another lane stored, the lanes join up. A join is always allowed, so
// one too many only costs time. A thread's own loop is left alone, where that time would be most.
func (s *source) findJoins(f function, whole statement) {
	shared := s.sharedIn(f)
	if len(shared) == 0 {
		return
	}
	loopEnd := 0 // of one with no barrier
	whole.any(func(list statement) bool {
		if list.kind == loop && !s.contains(list.span, synchronizers) {
			loopEnd = max(loopEnd, list.end)
		}
		if list.kind != compound || list.start < loopEnd {
			return false
		}
		var earlier []access
		for _, one := range list.children {
			accesses, before, after := s.accesses(one, shared)
			if slices.ContainsFunc(accesses[:before], func(a access) bool { return a.conflicts(earlier) }) {
				s.joins[one.start], earlier = true, nil
			}
			if after > 0 || before < len(accesses) || s.contains(one.span, synchronizers) {
				earlier = nil
			}
			earlier = append(earlier, accesses[after:]...)
		}
		return false
	})
}

var synchronizers = union(blockOperations, set("__syncwarp sync __threadfence_block"))

// conflicts is false for an element that the thread has used already, which is taken to be its own.
func (a access) conflicts(earlier []access) bool {
	own := a.element != "" && slices.ContainsFunc(earlier, func(b access) bool { return a.array == b.array && a.element == b.element })
	return !own && slices.ContainsFunc(earlier, func(b access) bool { return a.array == b.array && a.store != b.store })
}

// accesses lists those of a statement. Some are before its first barrier, and those from after on are after its last.
func (s *source) accesses(one statement, shared map[string]string) (accesses []access, before, after int) {
	before = -1
	if one.kind == simple && s.contains(one.span, sharedWord) {
		return nil, 0, 0
	}
	for i, text := range s.in(one.span) {
		if synchronizers[text] {
			if after = len(accesses); before < 0 {
				before = after
			}
		}
		if shared[text] == "" || s.isMember(i) || s.at(i-1) == "&" && !s.endsOperand(i-2) {
			continue
		}
		end := i + 1
		for s.at(end) == "[" || s.at(end) == "." {
			end = max(s.next(end), end+2)
		}
		a := access{array: shared[text], store: assignments[s.at(end)] || steps[s.at(end)] || steps[s.at(i-1)]}
		switch {
		case s.contains(span{i, end}, elementMarks):
			a.element = s.join(span{i, end}, "")
		case a.array != text || s.isArray(text, one):
			continue // a pointer, and not what it points to
		}
		accesses = append(accesses, a)
	}
	if before < 0 {
		before = len(accesses)
	}
	return accesses, before, after
}

// isArray reports whether the __shared__ variable of a name that was declared last before a statement is one.
func (s *source) isArray(name string, one statement) bool {
	declarations := s.sharedNames[name]
	n, _ := slices.BinarySearch(declarations, one.end)
	return s.at(declarations[max(n-1, 0)]+1) == "["
}

// sharedIn maps the names of a function's shared memory, and of pointers that it makes from them, to that memory.
func (s *source) sharedIn(f function) map[string]string {
	shared := map[string]string{}
	for name, declarations := range s.sharedNames {
		if s.sharedEverywhere[name] || slices.ContainsFunc(declarations, func(i int) bool { return f.body.start <= i && i < f.body.end }) {
			shared[name] = name
		}
	}
	for i, text := range s.in(f.body) {
		if len(shared) == 0 || s.at(i+1) != "=" || s.at(i-1) != "*" || !s.isWord(i-2) || !s.isName(i) {
			continue
		}
		for _, from := range s.in(span{i + 2, s.find(i, ";", ",")}) {
			if shared[from] != "" && shared[text] == "" {
				shared[text] = shared[from]
			}
		}
	}
	return shared
}
