package rewrite

import "slices"

// use is what one mention of a scalar does with it. Later uses allow less.
type use uint8

const (
	read use = iota
	written
	// escapes is every use that is not on the list below: a pointer or a reference to it may be made.
	escapes
)

var (
	assignments    = set("= += -= *= /= %= &= |= ^= <<= >>=")
	steps          = set("++ --")
	referenceMarks = set("& &&")
	// valueOperators take the values of their operands, unless overloaded: see mayKeepAddress.
	valueOperators = set("+ - * / % ^ | & && || < <= > >= == != << >> ! ~")
	headerWords    = set("if while for switch constexpr")
	valueCalls     = union(builtinTypes, set("sizeof alignof __alignof__"))
	casts          = set("static_cast reinterpret_cast")
	operandEnds    = set(") ] } ; , :")
)

// usesIn classifies uses within a function.
type usesIn struct {
	*source
	function span
	result   typeKind
}

// of classifies the expression e, which names a scalar.
func (u usesIn) of(e span) use {
	if u.inBraces(e.start, u.holdsStatements) {
		return escapes // a lambda may capture it
	}
	before, after := u.at(e.start-1), u.at(e.end)
	switch {
	case after == "[" || after == "->":
		return read
	case after == "." || after == "(" || after == "::" || after == "->*":
		return escapes
	case steps[after]:
		return written
	case before == "&" && !u.endsOperand(e.start-2):
		return escapes
	case steps[before]:
		return max(written, u.of(span{e.start - 1, e.end}))
	case before == ")" && !u.endsHeader(e.start-1):
		return u.ofCast(u.partner(e.start-1), span{u.partner(e.start - 1), e.end})
	case valueOperators[before] && (before == "*" || !assignments[after]), valueOperators[after], after == "?":
		return read
	case assignments[after]:
		return max(written, u.of(span{e.start, u.endOfAssignment(e.end)}))
	case !operandEnds[after]:
		return escapes
	}
	return u.ofWhole(e)
}

// ofWhole is for an expression that is no operand of an arithmetic operator.
func (u usesIn) ofWhole(e span) use {
	switch before := u.at(e.start - 1); {
	case u.at(u.parent(e.start)) == "{" && u.inBraces(e.start, func(int) bool { return true }):
		if u.initialisesValues(u.parent(e.start)) {
			return read
		}
		return escapes // braces may bind it to a member
	case before == "=" && u.mayBindReference(e.start-1):
		return escapes
	case assignments[before], before == "[", before == "return" && u.result != anyType:
		return read
	case before == "?", before == ":":
		if whole, ok := u.conditionalAround(e); ok {
			return u.of(whole)
		}
		if u.at(e.end) == ";" { // after a label
			return read
		}
	case before == ";", before == "{", before == "}", before == "else", before == "do", before == ")":
		return read // a statement, whose value is dropped
	case before == "(", before == ",":
		return u.ofListItem(e)
	}
	return escapes
}

// initialisesValues reports whether the braces at open are those of an array of scalars, or of one of the library's vectors.
func (s *source) initialisesValues(open int) bool {
	start := s.declarationStart(open)
	d, _ := s.declaration(span{start, s.find(start, ";")})
	return slices.ContainsFunc(d.declarators, func(one declarator) bool {
		isItsBrace := one.initialiser.start == open || one.initialiser.start == open-1
		isValue := s.kindOf(d.specifiers) == scalarType || s.libraryClasses[s.at(d.specifiers.end-1)]
		return isItsBrace && isValue && !s.contains(span{one.start, one.name}, referenceMarks)
	})
}

// ofListItem is for an expression between parentheses or commas.
func (u usesIn) ofListItem(e span) use {
	open := u.parent(e.start)
	if u.at(open) == "{" && u.at(e.start-1) == "," {
		return read // of a statement
	}
	if u.at(open) != "(" {
		return escapes
	}
	whole, callee := span{open, u.next(open)}, open-1
	if u.at(callee) == ">" || u.at(callee) == ">>" {
		angle := u.anglesStart(callee)
		switch callee = angle - 1; {
		case u.at(angle) != "<" || !u.isWord(callee): // the > compares
			return u.of(whole)
		case casts[u.at(callee)]:
			return u.ofCast(angle, span{callee, whole.end})
		case !u.isName(callee):
			return escapes
		case slices.ContainsFunc(u.list(span{angle + 1, open - 1}), u.mayBeReferenceArgument):
			return escapes
		}
	}
	switch text := u.at(callee); {
	case headerWords[text], valueCalls[text] && text != "auto":
		return read
	case u.isName(callee):
		return u.ofArgument(callee, whole.end)
	case text == "]", text == "}", text == ")" && !u.endsHeader(callee) && !u.isKnownType(u.inside(u.partner(callee))):
		return escapes // a call of who knows what
	}
	return u.of(whole)
}

func (s *source) mayBeReferenceArgument(argument span) bool {
	return s.isName(argument.start) && s.kindOf(argument) == anyType || referenceMarks[s.at(argument.end-1)]
}

// ofCast is for a cast whose type follows the bracket at open.
func (u usesIn) ofCast(open int, whole span) use {
	end := u.nextInType(open) - 1
	if u.at(open) == "<" && u.at(end) != ">" || u.kindOf(span{open + 1, end}) == anyType {
		return escapes
	}
	if u.kindOf(span{open + 1, end}) == unknownType {
		return u.of(whole)
	}
	return read
}

// ofArgument is for an argument of the call of a name, which ends at end.
func (u usesIn) ofArgument(callee, end int) use {
	signatures := u.signatures[u.at(callee)]
	switch {
	case u.isName(callee - 1), !u.isMember(callee) && u.isVariable(u.at(callee), u.function):
		return escapes // a declaration, or an object that is called
	case signatures == nil && u.isTypeName(callee) && u.kindOf(span{callee, callee + 1}) <= unknownType:
		return read
	case signatures == nil, slices.ContainsFunc(signatures, u.mayKeepAddress):
		return escapes
	}
	// The standard library's min and max return one of their arguments.
	if slices.ContainsFunc(signatures, func(f signature) bool {
		return u.tokens[f.params.end].system && u.contains(f.head, referenceMarks)
	}) {
		return u.of(span{u.operandStart(callee + 1), end})
	}
	return read
}

// isVariable reports whether a name stands anywhere in s other than in a call.
func (s *source) isVariable(name string, within span) bool {
	if s.variableNames[within] == nil {
		s.variableNames[within] = map[string]bool{}
		for i, text := range s.in(within) {
			if !s.isMember(i) && (s.at(i+1) != "(" && s.at(i+1) != "<" || referenceMarks[s.at(i-1)] && builtinTypes[s.at(i-2)]) {
				s.variableNames[within][text] = true
			}
		}
	}
	return s.variableNames[within][name]
}

// mayKeepAddress reports whether a function may change a scalar argument, or keep its address.
func (s *source) mayKeepAddress(f signature) bool {
	if keeps, known := s.keepsAddress[f.params]; known {
		return keeps
	}
	s.keepsAddress[f.params] = true // while it is being worked out, in case it calls itself
	keeps := slices.ContainsFunc(s.list(f.params), func(param span) bool {
		kind, name := s.splitParameter(param)
		mark := s.find(param.start, "&", "&&", "=", ",")
		switch {
		case kind != anyType, s.at(param.start) == "...":
			return false
		case referenceMarks[s.at(mark)] && s.kindOf(span{param.start, mark}) == objectType:
			return false // a scalar gets there only through a constructor, which is checked by itself
		case !s.isUsersFunction(f):
			return referenceMarks[s.at(mark)] && !s.contains(param, constWord)
		case f.rest.empty():
			return true
		}
		uses := usesIn{s, f.rest, s.kindOf(s.resultType(f))}
		for i, text := range s.in(f.rest) {
			if text == name && !s.isMember(i) && (i < f.body.start || uses.of(span{i, i + 1}) != read) {
				return true
			}
		}
		return false
	})
	s.keepsAddress[f.params] = keeps
	return keeps
}

// keepingAddresses is the code that may hand a scalar to a function that keeps its
// address, with no call to show for it. Operators on enumerations count too, since
// those pass for scalars.
func (s *source) keepingAddresses() *reach {
	if s.keeping == nil {
		s.keeping = s.reachOfImplicit(func(f signature) bool {
			return s.mayKeepAddress(f) || f.name == "operator" && s.namesEnum(f.params)
		})
	}
	return s.keeping
}

var constWord = set("const")

// resultType has the word decltype, and so may be a reference, if it stands after the parameters.
func (s *source) resultType(f signature) span {
	if arrow := s.find(f.rest.start, "->", "{"); s.at(arrow) == "->" {
		return span{arrow + 1, f.body.start - 1}
	}
	start := f.head.start
	for i := start; i < f.head.end; i = s.nextInType(i) {
		if s.at(i) == "template" {
			start = s.nextInType(i + 1)
		} else if s.at(i) == ":" { // after public or private
			start = i + 1
		}
	}
	return span{start, f.head.end}
}

// mayBindReference is for the = of an assignment or of a declaration.
func (s *source) mayBindReference(equals int) bool {
	start := s.declarationStart(equals)
	if referenceMarks[s.at(equals-2)] || s.at(equals-1) == ")" && !s.isName(start) && s.isWord(start) {
		return true
	}
	d, declares := s.declaration(span{start, s.find(start, ";")})
	return declares && (d.declarators == nil || slices.ContainsFunc(d.declarators, func(one declarator) bool {
		return one.initialiser.start == equals && s.kindOfDeclarator(d.specifiers, one) == anyType
	}))
}

// inBraces reports whether i is within braces that are part of an expression or a declaration, and pass a test.
func (u usesIn) inBraces(i int, test func(open int) bool) bool {
	for open := u.parent(i); open >= 0 && u.partner(open) < u.function.end-1; open = u.parent(open) {
		if u.at(open) == "{" && !u.isBlock(open) && test(open) {
			return true
		}
	}
	return false
}

// isBlock reports whether the brace at open begins a statement.
func (ts tokens) isBlock(open int) bool {
	switch ts.at(open - 1) {
	case ";", "}", "else", "do", ":", "{": // braces within others are of the same kind
		return true
	}
	return ts.endsHeader(open - 1)
}

// endsHeader reports whether i closes the parentheses of an if, a loop or a switch.
func (ts tokens) endsHeader(i int) bool {
	return ts.at(i) == ")" && headerWords[ts.at(ts.partner(i)-1)]
}

// endsOperand reports whether an operator after i is surely a binary one.
func (s *source) endsOperand(i int) bool {
	if s.at(i) != ")" {
		return s.isName(i) || s.at(i) == "]" || s.tokens[i].kind == literal
	}
	inside := s.inside(s.partner(i))
	if callee := inside.start - 2; s.isName(callee) || valueCalls[s.at(callee)] {
		return true
	}
	return !s.endsHeader(i) && !s.mayBeType(inside)
}

// mayBeType is true unless the parentheses surely hold an expression.
func (s *source) mayBeType(inside span) bool {
	for i := inside.start; i < inside.end; i = s.nextInType(i) {
		text := s.at(i)
		if valueOperators[text] && text != "*" && text != "<" && !referenceMarks[text] || s.tokens[i].kind == literal || text == "." {
			return false
		}
	}
	return true
}

func (ts tokens) endOfAssignment(i int) int {
	for open := 0; ; i++ {
		switch i = ts.find(i, ",", ";", "?", ":"); {
		case ts.at(i) == "?":
			open++
		case ts.at(i) == ":" && open > 0:
			open--
		default:
			return i
		}
	}
}

// conditionalAround is the whole of `a ? b : c`, given b or c.
func (ts tokens) conditionalAround(e span) (whole span, ok bool) {
	i := e.start - 1
	for colons := 0; ts.at(i) != "?" || colons > 1; i-- {
		switch text := ts.at(i); {
		case text == "", text == ";", text == "}", ts.opens(i):
			return e, false
		case text == ":":
			colons++
		case text == "?":
			colons--
		case ts.closes(i):
			i = ts.partner(i)
		}
	}
	whole.end = ts.endOfAssignment(i)
	for whole.start = i; ; whole.start-- {
		last := whole.start - 1
		if text := ts.at(last); text == "" || assignments[text] || startsOperand[text] || ts.endsHeader(last) {
			return whole, true
		}
		if ts.closes(last) {
			whole.start = ts.partner(last) + 1
		}
	}
}

var startsOperand = set("( [ { } ; , ? : return else do case")

func (ts tokens) isMember(i int) bool { return ts.at(i-1) == "." || ts.at(i-1) == "->" }
