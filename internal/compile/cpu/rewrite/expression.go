package rewrite

import (
	"maps"
	"slices"
)

// dependence says what the value of an expression may vary with.
type dependence uint8

const (
	onThread dependence = 1 << iota
	onTime              // it reads memory, or a variable that is assigned to
	// unknown covers whatever may have an effect, such as a call.
	unknown = ^dependence(0)
)

var (
	assignments     = set("= += -= *= /= %= &= |= ^= <<= >>= and_eq or_eq xor_eq")
	steps           = set("++ --")
	pureCalls       = union(builtinTypes, set("min max sizeof alignof size_t uint32_t int32_t uint64_t int64_t this_thread_block"))
	impureTokens    = union(assignments, steps, asmWords, set("{ ; new delete throw this operator"))
	typePunctuation = set(":: * & < > >> ,")
	casts           = set("static_cast reinterpret_cast")
)

func (ts tokens) isMember(i int) bool { return ts.at(i-1) == "." || ts.at(i-1) == "->" }

// variableAt is the kernel's variable that a token names, or nil.
func (c *cutter) variableAt(i int) *variable {
	if c.isMember(i) || c.at(i-1) == "::" {
		return nil
	}
	return c.visible[c.at(i)]
}

// dependence errs towards unknown. With effects, it lets the block's own variables be assigned to.
func (c *cutter) dependence(e span, effects bool) (d dependence) {
	for i, text := range c.in(e) {
		switch v := c.variableAt(i); {
		case effects && c.assignsBlockVariable(i, e):
		case impureTokens[text], text == "(" && i > e.start && c.isCall(i):
			return unknown
		case v != nil:
			d |= v.dependence
		case text == "[", text == "->", text == "*" && c.isPrefix(i):
			d |= onTime
		case c.isMember(i):
		case text == "threadIdx", text == "this_thread_block":
			d |= onThread
		case c.result.Variables[text], c.shared[text]:
			d |= onTime // device code can reach no other global that changes
		}
	}
	return d
}

func (c *cutter) assignsBlockVariable(operator int, e span) bool {
	target, whole := operator-1, span{operator - 1, operator + 1}
	switch text := c.at(operator); {
	case steps[text] && c.isName(operator+1):
		target, whole = operator+1, span{operator, operator + 2}
		if whole.end < e.end && !c.isBinary(whole.end) {
			return false
		}
	case !steps[text] && !assignments[text]:
		return false
	}
	v := c.variableAt(target)
	return v != nil && v.home == inBlock && v.scalar && (whole.start == e.start || c.at(whole.start-1) == ",")
}

func (ts tokens) isBinary(i int) bool {
	return slices.Contains([]string{",", "<", ">", "<=", ">=", "==", "!="}, ts.at(i))
}

// isCall is for the parenthesis at i.
func (c *cutter) isCall(i int) bool {
	switch last := c.at(i - 1); last {
	case ")":
		return !c.contains(c.inside(c.partner(i-1)), builtinTypes) || !c.isCast(i-1)
	case "]":
		return true
	case ">", ">>":
		start := c.anglesStart(i - 1)
		return c.at(start) == "<" && c.variableAt(start-1) == nil && !casts[c.at(start-1)]
	default:
		return c.isWord(i-1) && (!pureCalls[last] || c.isMember(i-1) || c.variableAt(i-1) != nil)
	}
}

// isCast reports whether the parentheses that close at i may hold a type.
func (c *cutter) isCast(i int) bool {
	for j, text := range c.in(c.inside(c.partner(i))) {
		if c.variableAt(j) != nil || !c.isWord(j) && !typePunctuation[text] && c.at(j-1) != "<" && c.at(j-1) != "," {
			return false
		}
	}
	return true
}

// isPrefix reports whether the * or & at i may be unary.
func (c *cutter) isPrefix(i int) bool {
	if c.at(i-1) == ")" {
		opener := c.at(c.partner(i-1) - 1)
		return c.isCast(i-1) && opener != "sizeof" || opener == "if" || opener == "for" || opener == "while"
	}
	return !c.isName(i-1) && c.at(i-1) != "]" && c.tokens[i-1].kind != literal
}

// operand widens the name at i to the members and parentheses that go with it.
func (c *cutter) operand(i int) span {
	o := span{i, i + 1}
	for {
		switch {
		case c.at(o.end) == ".":
			o.end += 2
		case c.at(o.start-1) == "(" && c.at(o.end) == ")" && !c.isWord(o.start-2) && c.at(o.start-2) != ">":
			o = span{o.start - 1, o.end + 1}
		default:
			return o
		}
	}
}

// mayModify looks at the name at i. Where it wrongly says no, the variable is
// const and the compiler objects; so it must be right about what drops const.
func (c *cutter) mayModify(i int) bool {
	o := c.operand(i)
	before, after := c.at(o.start-1), c.at(o.end)
	if after == "[" || after == "->" || after == "(" {
		return false
	}
	return steps[after] || steps[before] || assignments[after] && before != "*" || c.mayEscape(i)
}

// mayEscape reports whether a pointer or a reference to the name at i may be made.
func (c *cutter) mayEscape(i int) bool {
	o := c.operand(i)
	before, after := c.at(o.start-1), c.at(o.end)
	switch {
	case after == "[" || after == "->":
		return false
	case before == "&":
		return c.isPrefix(o.start - 1)
	case before == ")":
		return c.at(o.start-2) == "&"
	case before == "=" && after == ";":
		return c.at(o.start-3) == "&"
	case (before == "(" || before == "{" || before == ",") && (after == ")" || after == "}" || after == ","):
		open := c.partner(c.find(o.end))
		return c.at(open-2) == "&" || c.takesReference[c.nameBefore(open)] || c.takesReference[c.constructedType(open)]
	}
	return false
}

// nameBefore steps back over template arguments.
func (ts tokens) nameBefore(i int) string {
	if ts.at(i-1) == ">" || ts.at(i-1) == ">>" {
		i = ts.anglesStart(i - 1)
	}
	return ts.at(i - 1)
}

// constructedType is T, for the bracket in `T x(a)`, `T x{a}` or `T x = {a}`.
func (ts tokens) constructedType(open int) string {
	if ts.at(open-1) == "=" {
		open--
	}
	if !ts.isName(open - 1) {
		return ""
	}
	return ts.nameBefore(open - 1)
}

// takesReferences lists the device functions and named lambdas that may change an argument, or hand its address on.
func (s *source) takesReferences() map[string]bool {
	names := set("swap tie ref cref forward_as_tuple addressof __builtin_addressof")
	constWord, addressMarks := set("const"), set("* &")
	note := func(name string, params span, handsOn bool) {
		for _, param := range s.list(params) {
			if s.contains(param, referenceMarks) && (handsOn || !s.contains(param, constWord)) {
				names[name] = true
			}
		}
	}
	for _, f := range s.functions {
		beforeName := s.at(f.params.start - 3)
		constructor := qualifiers[beforeName] || beforeName == "explicit" || beforeName == "inline" || beforeName == "constexpr"
		note(f.name, f.params, constructor || addressMarks[beforeName])
		for i, text := range s.in(f.body) {
			if text == "=" && s.at(i+1) == "[" && s.at(s.next(i+1)) == "(" {
				note(s.at(i-1), s.inside(s.next(i+1)), false)
			}
		}
	}
	return names
}

// reaching lists the names given, and the device functions that use one of them, however indirectly.
func (s *source) reaching(names map[string]bool) map[string]bool {
	users := map[string][]string{}
	for _, f := range s.functions {
		for i, text := range s.in(f.body) {
			if s.isName(i) && !f.kernel {
				users[text] = append(users[text], f.name)
			}
		}
	}
	reached := maps.Clone(names)
	for work := slices.Collect(maps.Keys(names)); len(work) > 0; work = work[1:] {
		for _, user := range users[work[0]] {
			if !reached[user] {
				reached[user] = true
				work = append(work, user)
			}
		}
	}
	return reached
}
