package rewrite

import (
	"slices"
	"strings"
)

// isLibrarys reports whether only system headers declare functions of a name.
func (s *source) isLibrarys(name string) bool {
	return !slices.ContainsFunc(s.signatures[name], s.isUsersFunction)
}

func (s *source) isUsersFunction(f signature) bool {
	return s.isUsers(span{f.head.start, f.params.end + 1})
}

// isMath reports whether a name is that of one of the math library's functions, and of none of the user's.
func (s *source) isMath(name string) bool { return s.isLibrarys(name) && s.inMathLibrary(name) }

// inMathLibrary leaves out the functions that take a pointer.
func (s *source) inMathLibrary(name string) (found bool) {
	for _, f := range s.signatures[name] {
		if at := s.tokens[f.params.end]; at.inLibrary() && strings.HasSuffix(at.file, `math.h"`) {
			if s.contains(f.params, elementMarks) {
				return false
			}
			found = true
		}
	}
	return found
}

// isPure reports whether every function of a name, given scalars, only works out a scalar from them.
func (s *source) isPure(name string) bool {
	return s.signatures[name] != nil && !slices.ContainsFunc(s.signatures[name], func(f signature) bool {
		if s.isUsersFunction(f) {
			return !s.onlyCalculates(f)
		}
		return !s.inMathLibrary(name)
	})
}

// onlyCalculates matches `int divide_up(int a, int b) { return (a + b - 1) / b; }`.
func (s *source) onlyCalculates(f signature) bool {
	value := span{f.body.start + 1, f.body.end - 1}
	if f.implicit || s.at(f.body.start) != "return" || s.kindOf(s.resultType(f)) > unknownType || s.contains(f.params, assignments) {
		return false
	}
	params := map[string]bool{}
	for _, item := range s.list(f.params) {
		kind, name := s.splitParameter(item)
		params[name] = kind <= unknownType && !s.contains(item, elementMarks)
	}
	for i, text := range s.in(value) {
		isOperand := params[text] && s.at(i+1) != "(" || s.isNumber(i)
		isPrefix := (text == "*" || text == "&") && !s.endsOperand(i-1)
		if !isOperand && (isPrefix || !valueOperators[text] && !grouping[text]) {
			return false
		}
	}
	return true
}

var grouping = set("( ) ? :")

// isNumber includes characters, but no literal with a suffix of the user's.
func (ts tokens) isNumber(i int) bool {
	return ts[i].kind == literal && ts[i].text[0] != '"' && !strings.Contains(ts[i].text, "_")
}
