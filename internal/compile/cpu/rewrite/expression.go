package rewrite

// An expression may run once for the block, or again in each region, only if all of
// it is on this list:
//
//   - numbers, constants, the kernel's scalars, and members of threadIdx and its like
//   - built-in operators, but those that assign, and parentheses
//   - sizeof, casts to scalar types, and calls of pure functions
//   - reads through [], ->, * and ., and addresses of what [] reaches
//
// The compiler checks that each operand is a scalar, so no operator is an overloaded one.

// dependence says what the value of an expression may vary with.
type dependence uint8

const (
	onThread dependence = 1 << iota
	onTime              // it reads memory, or a variable that is assigned to
	onLaunch            // it is no constant
	// unlisted covers whatever is not on the list.
	unlisted = ^dependence(0)
)

// expression is one that is being read.
type expression struct {
	*cutter
	dependence dependence
	checks     string // for the compiler
}

var (
	blockBuiltIns = set("blockIdx blockDim gridDim")
	prefixes      = set("+ - ! ~")
)

// read classifies a list of expressions.
func (c *cutter) read(s span) expression {
	e := expression{cutter: c}
	e.operands(s)
	return e
}

func (e *expression) operands(s span) {
	for i := s.start; i < s.end && e.dependence != unlisted; i++ {
		if i = e.operand(i); i < s.end && !valueOperators[e.at(i)] && e.at(i) != "?" && e.at(i) != ":" && e.at(i) != "," || i > s.end {
			e.dependence = unlisted
		}
	}
}

// operand reads one from i, and returns its end.
func (e *expression) operand(i int) int {
	switch text := e.at(i); {
	case prefixes[text]:
		return e.operand(i + 1)
	case text == "*" && e.isName(i+1):
		end := e.named(i + 1)
		e.dependence |= onTime
		e.requireScalar(span{i, end})
		return end
	case text == "&" && e.isName(i+1) && e.at(i+2) == "[" && e.variableAt(i+1) != nil:
		return e.named(i + 1)
	case e.isNumber(i), text == "true", text == "false", text == "nullptr":
		return i + 1
	case text == "sizeof" && e.at(i+1) == "(" && e.isCastType(e.inside(i+1)):
		return e.next(i + 1)
	case text == "(" && e.isCastType(e.inside(i)):
		e.requireScalarType(e.inside(i))
		return e.operand(e.next(i))
	case text == "(":
		e.operands(e.inside(i))
		return e.next(i)
	case casts[text] && e.at(i+1) == "<" && e.at(e.nextInType(i+1)-1) == ">":
		e.requireScalarType(span{i + 2, e.nextInType(i+1) - 1})
		return e.arguments(e.nextInType(i + 1))
	case e.at(i+1) == "(" && e.isCastType(span{i, i + 1}):
		e.requireScalarType(span{i, i + 1})
		return e.arguments(i + 1)
	case text == "std" && e.at(i+1) == "::" && e.at(i+3) == "(" && e.isMath(e.at(i+2)):
		return e.operand(i + 2)
	case e.at(i+1) == "(" && e.visible[text] == nil && e.isPure(text):
		e.dependence |= onLaunch
		return e.arguments(i + 1)
	case e.isName(i):
		return e.named(i)
	}
	e.dependence = unlisted
	return i + 1
}

func (e *expression) arguments(open int) int {
	if e.at(open) != "(" {
		e.dependence = unlisted
		return open
	}
	e.operands(e.inside(open))
	return e.next(open)
}

// isCastType is isKnownType where the kernel's variables hide types of their names.
func (c *cutter) isCastType(s span) bool {
	return c.isKnownType(s) && c.all(s, func(name string) bool { return c.visible[name] == nil })
}

// named reads a name with its subscripts and members.
func (e *expression) named(start int) int {
	end, v := start+1, e.variableAt(start)
	switch name := e.at(start); {
	case v != nil:
		e.dependence |= v.dependence
	case name == "threadIdx" && e.at(end) == ".":
		e.dependence |= onThread
		return end + 2
	case blockBuiltIns[name] && e.at(end) == ".":
		e.dependence |= onLaunch
		return end + 2
	case name == "warpSize":
		return end
	default:
		end = e.outsideName(start)
	}
	for ; e.at(end) == "[" || e.at(end) == "->" || e.at(end) == "."; end = e.next(end) {
		if e.at(end) != "." {
			e.dependence |= onTime
			if v == nil || end > start+1 || v.kind != scalarType {
				e.requireScalar(span{start, end})
			}
		}
		if e.at(end) == "[" {
			e.operands(e.inside(end))
		} else if end++; !e.isName(end) {
			e.dependence = unlisted
		}
	}
	if v == nil || end > start+1 || v.kind != scalarType {
		e.requireScalar(span{start, end})
	}
	return end
}

// outsideName reads a name from outside the kernel: of memory, or else of a constant.
func (e *expression) outsideName(start int) (end int) {
	for end = start + 1; ; end += 2 {
		if e.at(end) == "<" && e.templates[e.at(end-1)] {
			arguments := span{end, e.nextInType(end)}
			if end = arguments.end; e.at(end) != "::" || e.mentionsVariable(arguments) {
				e.dependence = unlisted
			}
		}
		if e.at(end) != "::" || !e.isName(end+1) {
			break
		}
	}
	switch name := e.at(end - 1); {
	case e.at(end) == "(", e.isTypeName(end - 1):
		e.dependence = unlisted
	case e.result.Variables[name], e.sharedNames[name] != nil:
		e.dependence |= onTime
	default:
		e.checks += check("is_constant<decltype((" + e.join(span{start, end}, " ") + "))>")
	}
	return end
}

func (c *cutter) mentionsVariable(s span) bool {
	for i := range c.in(s) {
		if v := c.variableAt(i); v != nil && !v.static {
			return true
		}
	}
	return false
}

// requireScalar lets arrays through too, which become pointers.
func (e *expression) requireScalar(operand span) {
	e.checks += check("is_built_in<decltype(" + e.join(operand, " ") + ")>")
}

func (e *expression) requireScalarType(t span) {
	switch kind := e.kindOf(t); {
	case kind == unknownType && !e.cautious:
		e.checks += check("is_scalar<" + e.join(t, " ") + ">")
	case kind != scalarType:
		e.dependence = unlisted
	}
}

// checkMessage marks the failure of an assumption about a type, as opposed to an error of the user's.
const checkMessage = "hiploader assumed another type"

func check(trait string) string {
	return "static_assert(__hiploader::" + trait + `, "` + checkMessage + `"); `
}

// readEffects is read for statements and loop headers, which may also assign to the block's scalars.
func (c *cutter) readEffects(s span) expression {
	e := expression{cutter: c}
	for start := s.start; start < s.end; {
		item := span{start, min(c.find(start, ","), s.end)}
		target, value := item.start, item
		switch start = item.end + 1; {
		case steps[c.at(item.start)]:
			target, value.start = item.start+1, item.start+1
		case assignments[c.at(item.start+1)]:
			value.start += 2
		case steps[c.at(item.start+1)]:
			// What follows is an operator and its right side, if anything.
			if value.start += 3; value.start <= value.end && !valueOperators[c.at(value.start-1)] {
				e.dependence = unlisted
			}
		default:
			target = -1
		}
		if v := c.variableAt(target); target >= 0 && (v == nil || v.home != inBlock || v.static || v.kind > unknownType || c.at(target+1) == "[" || c.isMember(target+2)) {
			e.dependence = unlisted
		}
		e.operands(value)
	}
	return e
}

// variableAt is the kernel's variable that a token names, or nil.
func (c *cutter) variableAt(i int) *variable {
	if c.isMember(i) || c.at(i-1) == "::" {
		return nil
	}
	return c.visible[c.at(i)]
}
