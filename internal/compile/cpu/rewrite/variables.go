package rewrite

import (
	"slices"

	"github.com/hiploader/hiploader/internal/text/lazy"
)

// home is where a variable of a kernel that is cut lives.
type home uint8

const (
	inBlock    home = iota // once, between the regions
	recomputed             // in each region that uses it
	inRegion               // only in the region that declares it
	copied                 // in an array by thread, and in a register during a region
	referenced             // in an array by thread, at one address
)

// maxPrivate bounds the memory of a kernel's arrays, which take up to 1 MiB each.
const maxPrivate = 128

// variable is a parameter, or one that is declared outside all statements of regions.
type variable struct {
	declarator
	specifiers span
	statement  span // that declares it; empty for a parameter
	word       string

	home       home
	number     int // of its array
	dependence dependence
	scalar     bool // known to be, or checked by the compiler
	static     bool
}

var (
	staticWords    = set("static __shared__ constexpr typedef using static_assert namespace extern thread_local")
	constantWords  = set("const constexpr")
	afterNewName   = set("= , ; { }")
	referenceMarks = set("& &&")
)

// isStatic reports whether a statement declares a type, a constant or memory of the whole block.
func (c *cutter) isStatic(s span) bool {
	for i := s.start; i < s.end && c.at(i) != "=" && c.at(i) != "("; i = c.nextInType(i) {
		if staticWords[c.at(i)] || c.at(i) == "{" && typeKeys[c.at(s.start)] && c.next(i) == s.end {
			return true
		}
	}
	return false
}

// plain reports whether a declarator is of a pointer or a built-in type.
func (c *cutter) plain(specifiers span, d declarator) bool {
	if c.at(d.name+1) == "[" || c.contains(span{d.start, d.name}, referenceMarks) {
		return false
	}
	for _, text := range c.in(specifiers) {
		if !d.pointer && !plainType().MatchString(text) && (text == "auto" || !builtinTypes[text]) {
			return false
		}
	}
	return true
}

var plainType = lazy.Regexp(`^(const|register|std|::|size_t|ptrdiff_t|uint|u?int(8|16|32|64|ptr)_t)$`)

// valueDependence is that of a variable that could be a scalar, and else unknown.
func (c *cutter) valueDependence(specifiers span, d declarator) dependence {
	switch {
	case c.at(d.name+1) == "[", c.contains(span{d.start, d.name}, referenceMarks):
		return unknown
	case d.initialiser.empty() && c.plain(specifiers, d):
		return onTime
	case c.at(d.initialiser.start) != "=":
		return unknown
	}
	return c.dependence(span{d.initialiser.start + 1, d.end}, false)
}

func (c *cutter) declaresUniform(d declaration) bool {
	return len(d.declarators) > 0 && !slices.ContainsFunc(d.declarators, func(one declarator) bool {
		return c.perThread[one.name] || c.valueDependence(d.specifiers, one)&onThread != 0
	})
}

// usedIn reports whether a use of v within s passes the test.
func (c *cutter) usedIn(v *variable, s span, test func(int) bool) bool {
	uses := c.uses[v.word]
	first, _ := slices.BinarySearch(uses, s.start)
	end, _ := slices.BinarySearch(uses, max(s.start, s.end))
	return slices.ContainsFunc(uses[first:end], test)
}

func anyUse(int) bool { return true }

// declare refuses a name that would change what another declaration means when it is repeated.
func (c *cutter) declare(v *variable) *variable {
	c.refuseShadow(v.word, v.name)
	c.visible[v.word] = v
	return v
}

func (c *cutter) refuseShadow(name string, at int) {
	c.refused = c.refused || c.visible[name] != nil
	if uses := c.uses[name]; len(uses) == 0 || uses[0] >= at {
		return
	}
	for _, other := range c.visible {
		if other.home != inBlock && c.usedIn(&variable{word: name}, other.statement, func(i int) bool { return i < at }) {
			c.refused = true
		}
	}
}

func (c *cutter) forget(variables []*variable) {
	for _, v := range variables {
		delete(c.visible, v.word)
	}
}

// declareParameters returns the code that gives each thread its own copy of those that it changes.
func (c *cutter) declareParameters(params []parameter) (prologue string) {
	for _, p := range params {
		v := c.declare(&variable{declarator: declarator{name: p.start}, word: p.name})
		v.scalar = c.at(p.end-2) == "*" || typeQualifiers[c.at(p.end-2)] || c.plain(span{p.start, p.end - 1}, declarator{name: p.end - 1})
		c.refused = c.refused || p.pack || p.reference
		if c.usedIn(v, c.body, c.mayModify) {
			v.dependence = onTime
		}
		if c.perThread[v.name] {
			v.dependence = onThread | onTime
			c.keep(v, c.body)
			prologue += "auto " + v.array() + " = " + v.like() + "; " + eachThread("") + v.save() + "}); "
		} else {
			prologue += c.assertCastsKeepConst(v)
		}
	}
	return prologue
}

// assertCastsKeepConst is for `(int*)v.items`, through which a thread could change an array in a parameter unseen.
func (c *cutter) assertCastsKeepConst(v *variable) (assertions string) {
	for _, i := range c.uses[v.word] {
		o := c.operand(i)
		cast := o.start - 1
		if c.at(cast) == "&" {
			cast--
		}
		toPointer := c.at(cast) == ")" && c.at(cast-1) == "*" && !c.contains(c.inside(c.partner(cast)), constantWords)
		if toPointer && c.at(i+1) == "." && c.at(o.end) != "(" {
			assertions += "static_assert(!__hiploader::is_array<decltype(" + c.join(o, " ") + ")>); "
		}
	}
	return assertions
}

// declareForBlock handles a simple statement that runs once. A loop's own
// variables may change in its header and still be fixed for one pass.
func (c *cutter) declareForBlock(s span, scopeEnd int, header span) (declared []*variable) {
	if c.isStatic(s) {
		return c.declareStatic(s)
	}
	d, _ := c.declaration(s)
	for _, one := range d.declarators {
		v := c.declare(&variable{declarator: one, word: c.at(one.name), scalar: true})
		if c.usedIn(v, span{max(one.end, header.end), scopeEnd}, c.mayModify) {
			v.dependence = onTime
		}
		if !c.plain(d.specifiers, one) { // a constructor might tell threads apart
			if header.empty() {
				c.edit(func() { c.after(s.end, scalarAssertion(v.word)) })
			} else {
				c.edit(func() { c.after(header.end, " if (!__hiploader::require_scalar<decltype("+v.word+")>); else ") })
			}
		}
		declared = append(declared, v)
	}
	return declared
}

func scalarAssertion(name string) string {
	return " static_assert(__hiploader::require_scalar<decltype(" + name + ")>); "
}

func (c *cutter) declareStatic(s span) (declared []*variable) {
	for i := range c.in(s) {
		if v := c.variableAt(i); v != nil && v.home != inBlock || c.at(i) == "threadIdx" {
			c.refused = true
		}
		if c.isName(i) && afterNewName[c.at(i+1)] && !c.isMember(i) && c.visible[c.at(i)] == nil {
			c.refuseShadow(c.at(i), i)
		}
	}
	if !c.contains(s, set("static __shared__ extern thread_local")) || c.contains(s, set("constexpr")) {
		return nil
	}
	for _, item := range c.list(s) {
		if name, ok := c.declaredName(item); ok {
			declared = append(declared, c.declare(&variable{declarator: declarator{name: name}, word: c.at(name), dependence: onTime, static: true}))
		}
	}
	return declared
}

// threadStatement notes which of the block's variables s changes, and returns those that it declares.
func (c *cutter) threadStatement(s statement, scopeEnd int) (declared []*variable) {
	for i := range c.in(s.span) {
		if v := c.variableAt(i); v != nil && v.home == inBlock && !v.static && c.mayModify(i) {
			c.perThread[v.name], c.again = true, true
		}
	}
	if s.kind == labelled {
		c.refused = true // it may be a declaration with an attribute
	}
	d, ok := c.declaration(span{s.start, s.end - 1})
	if s.kind != simple || !ok {
		return nil
	}
	c.refused = c.refused || len(d.declarators) == 0
	for _, one := range d.declarators {
		v := &variable{declarator: one, specifiers: d.specifiers, statement: s.span, word: c.at(one.name), home: inRegion, dependence: onThread | onTime}
		v.scalar = c.plain(d.specifiers, one)
		if c.valueDependence(d.specifiers, one)&onTime == 0 && !c.usedIn(v, span{one.end, scopeEnd}, c.mayModify) {
			v.home, v.dependence = recomputed, onThread
		}
		declared = append(declared, c.declare(v))
	}
	return declared
}
