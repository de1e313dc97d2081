package rewrite

import (
	"strconv"
	"strings"
)

// C++ leaves undefined a shift by a type's width or more, and a conversion of a float that does
// not fit the integer. A GPU defines both. The operators of hiploader/cpu/arithmetic.h give
// its values, and leave operands of any other type as they are.

// defineArithmetic is for all of a function: its default arguments, its members' initialisers and its body.
func (s *source) defineArithmetic(f function) {
	if s.Fallbacks[s.keyOf(f)] == unchanged {
		return
	}
	changed := false
	for _, item := range s.list(f.params) {
		if equals := s.find(item.start, "=", ","); equals < item.end {
			changed = s.defineOperators(span{equals, item.end}) || changed
		}
	}
	if colon := s.find(f.params.end+1, ":", "{"); s.at(colon) == ":" {
		changed = s.defineOperators(span{colon, f.body.start}) || changed
		for _, item := range s.list(span{colon + 1, f.body.start - 1}) {
			changed = s.saturateMember(item) || changed
		}
	}
	changed = s.defineOperators(f.body) || changed
	statement{children: s.statements(f.body)}.any(func(one statement) bool {
		changed = one.kind == simple && s.saturateStores(one) || changed
		return false
	})
	if changed {
		s.assume(s.extentOf(f))
	}
}

// defineUnmarkedArithmetic is for what device code may run though it has no qualifier: default
// member initialisers, and the constexpr functions of a source with host code.
func (s *source) defineUnmarkedArithmetic() {
	for _, value := range s.memberInitialisers {
		lines := s.extentFrom(value.start, value.end)
		// A lambda with a qualifier is among the functions.
		if s.Fallbacks[lines.key] != unchanged && !s.contains(value, markedWords) && s.defineOperators(value) {
			s.assume(lines)
		}
	}
	if !s.HostCode {
		return
	}
	named := map[string]bool{}
	var visit func(name string)
	visitAll := func(code span) {
		for _, name := range s.in(code) {
			visit(name)
		}
	}
	visit = func(name string) {
		if named[name] {
			return
		}
		named[name] = true
		for _, f := range s.signatures[name] {
			if f.body.start > 0 && s.mayRunOnDevice(f) && !s.contains(f.head, markedWords) {
				s.defineArithmetic(f.function())
				visitAll(f.rest)
			}
		}
	}
	visit("operator")
	for _, f := range s.functions {
		visitAll(span{f.head.start, f.body.end})
	}
}

var markedWords = set("__device__ __global__")

// defineOperators rewrites the shifts and casts in some code, and reports whether there were any.
func (s *source) defineOperators(code span) (changed bool) {
	for i, text := range s.in(code) {
		if !strings.Contains(s.tokens[i].out, text) { // it has been erased
			continue
		}
		switch text {
		case "<<", ">>":
			if s.isShift(i) && !s.isSmallCount(i+1) {
				s.after(i, " __hiploader::Promote() "+text+" __hiploader::Shift() "+text)
				changed = true
			}
		case "<<=", ">>=":
			if s.at(i-1) != "operator" && !s.isSmallCount(i+1) {
				s.after(i, " __hiploader::ShiftCount() =")
				changed = true
			}
		case "(":
			if target, operand, ok := s.castAt(i); ok {
				changed = s.saturate(s.join(target, " "), operand) || changed
			}
		}
	}
	return changed
}

func (s *source) saturate(target string, operand span) (changed bool) {
	if operand.empty() || s.at(operand.start) == "{" || s.isInteger(operand) {
		return false
	}
	s.before(operand.start, "(__hiploader::Saturate<"+target+">(), ")
	s.after(operand.end-1, ")")
	return true
}

// saturateStores is for `int i = x;` and `out[i] = x;`, the commonest conversions that have no cast.
func (s *source) saturateStores(one statement) (changed bool) {
	d, declares := s.declaration(one.content())
	for _, variable := range d.declarators {
		isPlain := variable.name == variable.start && s.at(variable.name+1) == "="
		if isPlain && s.mayBeInteger(d.specifiers) && !s.contains(d.specifiers, notInTypes) {
			changed = s.saturate(s.join(d.specifiers, " "), span{variable.name + 2, variable.end}) || changed
		}
	}
	equals := s.find(one.start, "=", ";", ",", "?")
	target := span{one.start, equals}
	if declares || s.at(equals) != "=" || !s.isName(one.start) && s.at(one.start) != "*" || s.find(equals, ",", ";") != one.end-1 ||
		s.contains(span{equals + 1, one.end}, assignments) ||
		s.endOfUnary(one.start) != equals || s.contains(target, openingBrace) {
		return changed
	}
	return s.saturate("decltype("+s.join(target, " ")+")", span{equals + 1, one.end - 1})
}

// saturateMember is for `count(x)` among a constructor's initialisers.
func (s *source) saturateMember(item span) (changed bool) {
	open := item.start + 1
	if s.at(open) != "(" || s.next(open) != item.end || s.isTypeName(item.start) || s.find(open+1, ",", "...") != item.end-1 {
		return false
	}
	return s.saturate("decltype(this->"+s.at(item.start)+")", s.inside(open))
}

var openingBrace = set("{")

// isShift is false for a >> that may close two lists of template arguments.
func (s *source) isShift(i int) bool {
	if s.at(i-1) == "operator" || s.at(i-1) == "..." || s.at(i+1) == "..." {
		return false
	}
	if s.at(i) == "<<" || s.tokens[i+1].kind == literal {
		return true
	}
	outer := s.anglesStart(i) - 1
	return s.at(outer+1) != "<" || !s.templates[s.at(outer)] && !strings.HasSuffix(s.at(outer), "_cast") && s.at(outer-1) != "template" &&
		s.at(outer) != "template" && !s.isTypeName(outer)
}

// isSmallCount matches a number that no operand is too narrow for, where that is all of the count.
func (ts tokens) isSmallCount(i int) bool {
	const narrowest = 32
	count, err := strconv.Atoi(strings.TrimRight(ts.at(i), "uUlL"))
	return err == nil && count < narrowest && !arithmeticOperators[ts.at(i+1)]
}

var arithmeticOperators = set("+ - * / %")

// isInteger knows only the commonest operands of casts, which spares the compiler some work.
func (ts tokens) isInteger(operand span) bool {
	first := ts.at(operand.start)
	if operand.end == operand.start+1 && ts[operand.start].kind == literal {
		return !strings.ContainsAny(first, ".eEpP")
	}
	return first == "__null" || operand.end == operand.start+3 && (first == "threadIdx" || blockBuiltIns[first])
}

// castAt finds a cast that may be to an integer, from the parenthesis of `(T)x`, `T(x)` or `static_cast<T>(x)`.
func (s *source) castAt(open int) (target, operand span, ok bool) {
	inside := s.inside(open)
	oneArgument := !inside.empty() && s.find(inside.start, ",", "...", "{") == inside.end
	switch before := s.at(open - 1); {
	case before == ">" && s.at(s.anglesStart(open-1)-1) == "static_cast":
		target = span{s.anglesStart(open-1) + 1, open - 1}
		return target, inside, oneArgument && s.mayBeInteger(target)
	case s.isWord(open-1) && !startsOperand[before]:
		// At the start of a statement, or before another bracket, it may declare something.
		target = span{open - 1, open}
		inExpression := valueOperators[s.at(open-2)] && s.at(open-2) != "<" || assignments[s.at(open-2)] || beforeExpression[s.at(open-2)]
		return target, inside, oneArgument && inExpression && !s.opens(inside.end+1) && !s.isKnownType(inside) &&
			s.isKnownType(target) && s.mayBeInteger(target) && s.signatures[before] == nil
	case before == "]", before == ")" && !s.endsHeader(open-1) && !s.isKnownType(s.inside(s.partner(open-1))):
		return target, operand, false
	}
	operand = span{inside.end + 1, s.endOfUnary(inside.end + 1)}
	// If the name in parentheses is a variable's after all, the result does not compile.
	return inside, operand, !operand.empty() && !inside.empty() && s.isWord(inside.end-1) && s.isKnownType(inside) && s.mayBeInteger(inside)
}

var (
	beforeExpression = set("( [ , ? : return")
	notIntegers      = set("float double void bool auto * _Float16")
)

func (s *source) mayBeInteger(t span) bool {
	return s.kindOf(t) <= unknownType && !s.contains(t, notIntegers)
}

// endOfUnary is the end of the operand that begins at start, or start itself if that is in doubt.
func (s *source) endOfUnary(start int) int {
	i := start
	for prefixes[s.at(i)] || steps[s.at(i)] || s.at(i) == "*" || s.at(i) == "(" && s.isKnownType(s.inside(i)) && s.beginsOperand(s.next(i)) {
		i = s.next(i)
	}
	if !s.beginsOperand(i) {
		return start
	}
	if i = s.next(i); s.at(i-1) == ")" && (s.isWord(i) || s.tokens[i].kind == literal) {
		return start // a cast to a type that is not known as one
	}
	for {
		switch text := s.at(i); {
		case text == "." || text == "->" || text == "::":
			if i += 2; !s.isName(i - 1) {
				return start
			}
		case text == "<" && (casts[s.at(i-1)] || s.templates[s.at(i-1)]):
			end := s.nextInType(i)
			if end == i+1 {
				return i
			}
			// `(int)count < n && m > (k)` has the shape of a call.
			if s.find(i, "&&", "||", "?") < end || s.at(end) != "(" && s.at(end) != "::" {
				return start
			}
			i = end
		case text == "(" || text == "[" || steps[text]:
			i = s.next(i)
		case text == "{":
			return start
		default:
			return i
		}
	}
}

func (ts tokens) beginsOperand(i int) bool {
	text := ts.at(i)
	return ts.isName(i) || text == "(" || text == "this" || casts[text] || builtinTypes[text] && ts.at(i+1) == "(" || text != "" && ts[i].kind == literal
}

// fuse lets clang++ make a*b+c one operation in a function that the host cannot call. With g++ that is
// decided where code is inlined, in hiploader/cpu/kernel.h.
func (s *source) fuse(f function) {
	if open := f.body.start - 1; s.FuseDeviceCode && s.Clang && !s.contains(f.head, hostWords) {
		s.after(open, "\n#pragma clang fp contract(fast)"+s.tokens[open].marker())
	}
}

var hostWords = set("__host__ constexpr")
