package rewrite

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// The lanes of a GPU's warp run together, and its warps side by side; ours run
// one at a time. This file marks the code that could tell the difference.

// masklessOperations act on whichever lanes reach them together.
var masklessOperations = set(`__shfl __shfl_up __shfl_down __shfl_xor __ballot __ballot64 __any __all
	__activemask __match_any __match_all coalesced_threads __threadfence_block`)

// lockstep applies the marks of hiploader/cpu/place.h and barriers.h.
func (s *source) lockstep() {
	s.volatileWords = s.volatileTypes()
	seeds, stores := maps.Clone(masklessOperations), map[int][]int{}
	for n, f := range s.functions {
		if stores[n] = s.markVolatileStores(f); len(stores[n]) > 0 {
			seeds[f.name] = true
		}
	}
	converging := s.reaching(seeds)
	for n, f := range s.functions {
		if s.tokens[f.body.start].system || s.contains(f.head, constexprWord) {
			continue
		}
		marks := append(s.markCalls(f, converging), stores[n]...)
		volatiles := s.volatileNames(f)
		statement{children: s.statements(f.body)}.any(func(l statement) bool {
			if l.kind != loop || strings.Contains(s.tokens[l.start].lead, "#pragma") {
				return false
			}
			if s.maySpin(l, volatiles) {
				s.wrapLoop(l, fmt.Sprintf("unsigned __hiploader_passes%d = 0;", l.start), fmt.Sprintf("__hiploader::spin(__hiploader_passes%d);", l.start))
			}
			if slices.ContainsFunc(marks, func(i int) bool { return l.start <= i && i < l.end }) {
				s.wrapLoop(l, fmt.Sprintf("__hiploader::Place __hiploader_loop%d(%[1]d);", l.start),
					fmt.Sprintf("__hiploader::Pass __hiploader_pass{__hiploader_loop%d};", l.start))
			}
			return false
		})
	}
}

var constexprWord = set("constexpr")

func (s *source) wrapLoop(l statement, beforeLoop, beforeBody string) {
	body := l.children[0]
	s.before(body.start, "{ "+beforeBody+" ")
	s.after(body.end-1, " }")
	s.before(l.start, "{ "+beforeLoop+" ")
	s.after(l.end-1, " }")
}

// markCalls gives a place to each call of the named functions, and returns where they are.
func (s *source) markCalls(f function, names map[string]bool) (marks []int) {
	// A call among another's arguments comes before all that the other does.
	const argumentsFirst = 1 << 30
	outerEnd := 0
	for i := f.body.start; i < f.body.end; i++ {
		if text := s.at(i); typeOfWords[text] || text == "sizeof" {
			i = s.next(i+1) - 1
		}
		open := i + 1
		if !names[s.at(i)] || !s.isName(i) || s.isName(i-1) || builtinTypes[s.at(i-1)] {
			continue
		}
		if s.at(open) == "<" {
			open = s.nextInType(open)
		}
		if s.at(open) != "(" {
			continue
		}
		position := i
		if i < outerEnd {
			position = s.partner(open) - argumentsFirst
		}
		outerEnd = max(outerEnd, s.partner(open))
		s.before(s.operandStart(open), fmt.Sprintf("([&]() -> decltype(auto) { __hiploader::Place __hiploader_call(%d); return ", position))
		s.after(s.partner(open), "; }())")
		marks = append(marks, i)
	}
	return marks
}

// volatileTypes lists the word itself, and the aliases of types that have it.
func (s *source) volatileTypes() map[string]bool {
	words := set("volatile")
	for i := range s.tokens {
		switch {
		case s.at(i) != "volatile" || s.tokens[i].system:
		case s.at(s.declarationStart(i)) == "typedef":
			words[s.at(s.find(i, ";")-1)] = true
		case s.at(i-1) == "=" && s.at(i-3) == "using":
			words[s.at(i-2)] = true
		}
	}
	return words
}

// volatileNames maps those that f declares, or is given, to where it does.
func (s *source) volatileNames(f function) map[string]int {
	names := map[string]int{}
	for i, text := range s.in(span{f.params.start, f.body.end}) {
		if !s.volatileWords[text] {
			continue
		}
		if name := s.castInto(i); s.at(name-1) == "*" || s.at(name-1) == "auto" {
			names[s.at(name)] = name
			continue
		}
		end := s.find(i, ";")
		if i < f.params.end {
			end = s.find(i, ",")
		}
		for _, item := range s.list(span{i, end}) {
			if name, ok := s.declaredName(item); ok && s.at(item.end) != ">" {
				names[s.at(name)] = name
			}
		}
	}
	return names
}

// castInto is where v stands in `v = (T)x` or `v = static_cast<T>(x)`, for the type at i, or else 0.
func (ts tokens) castInto(i int) int {
	switch {
	case ts.at(i-1) == "(" && ts.at(i-2) == "=":
		return i - 3
	case ts.at(i-1) == "<" && ts.at(i-3) == "=":
		return i - 4
	}
	return 0
}

// markVolatileStores keeps lanes in step around `s[t] += s[t + 16];`, where s may be shared memory.
func (s *source) markVolatileStores(f function) (marks []int) {
	if len(s.shared) == 0 {
		return nil
	}
	volatiles := s.volatileNames(f)
	maps.DeleteFunc(volatiles, func(name string, at int) bool {
		last := at - 1
		for typeQualifiers[s.at(last)] {
			last--
		}
		pointer := s.at(last) == "*" || s.at(last) == "auto" || s.volatileWords[s.at(last)] && s.at(at+1) == "=" || at < f.params.end
		return !s.shared[name] && !pointer || f.kernel && at < f.params.end
	})
	maps.Copy(volatiles, s.volatileShared)
	statement{children: s.statements(f.body)}.any(func(store statement) bool {
		if store.kind != simple {
			return false
		}
		if _, declares := s.declaration(span{store.start, store.end - 1}); declares {
			return false
		}
		marked := len(marks)
		for start, i := store.start, store.start; i < store.end && s.at(i) != "?"; i = s.next(i) {
			if assignments[s.at(i)] && s.isVolatileElement(span{start, i}, volatiles) {
				// C++ evaluates the right side of an assignment first.
				s.before(start, fmt.Sprintf("(__hiploader::lockstep(%d), ", store.start))
				s.after(i-1, ")")
				marks = append(marks, start)
			}
			if assignments[s.at(i)] || s.at(i) == "," {
				start = i + 1
			}
		}
		if len(marks) > marked {
			s.before(store.end-1, fmt.Sprintf(", __hiploader::lockstep(%d)", store.end-1))
		}
		return false
	})
	return marks
}

// isVolatileElement matches v[i], v[i].m, v->m and *v, where v is volatile or is cast to be.
func (s *source) isVolatileElement(target span, volatiles map[string]int) bool {
	first := target.start
	for s.at(first) == "*" || s.at(first) == "(" || s.at(first) == "<" || strings.HasSuffix(s.at(first), "_cast") {
		first++
	}
	_, declared := volatiles[s.at(first)]
	return (declared || s.volatileWords[s.at(first)]) && target.end > target.start+1
}

// maySpin reports whether a loop's end hangs on a volatile or atomic read.
func (s *source) maySpin(l statement, volatiles map[string]int) bool {
	watches := func(e span, atomics bool) bool {
		for _, text := range s.in(e) {
			_, declared := volatiles[text]
			if declared || s.volatileGlobals[text] || s.volatileWords[text] || atomics && strings.Contains(text, "atomic") {
				return true
			}
		}
		return false
	}
	condition := l.header
	if s.at(l.start) == "for" {
		condition.start = min(s.find(condition.start, ";")+1, condition.end)
		condition.end = s.find(condition.start, ";")
	}
	if endless := condition.end-condition.start <= 1 && !s.isName(condition.start); endless {
		return watches(l.children[0].span, false)
	}
	return watches(condition, true) || l.children[0].any(func(poll statement) bool {
		return poll.kind == simple && s.at(poll.start+1) == "=" && watches(poll.span, true) && s.contains(condition, set(s.at(poll.start)))
	})
}

// numberBarriers lets threads that wait at different barriers be noticed, even on one line.
func (s *source) numberBarriers(f function) {
	for i, text := range s.in(f.body) {
		if text == "__syncthreads" && s.at(i+1) == "(" && s.at(i+2) == ")" {
			s.after(i+1, fmt.Sprintf("__builtin_FILE(), __builtin_LINE(), %d", i))
		}
	}
}

// dropRestrict is for clang++, which takes even a barrier to leave a restricted parameter's memory alone.
func (s *source) dropRestrict(f function) {
	for i, text := range s.in(f.params) {
		if s.Clang && strings.HasPrefix(text, "__restrict") {
			s.replace(i, "")
		}
	}
}
