package rewrite

import "slices"

// home is where a variable of a kernel that is cut lives.
type home uint8

const (
	inBlock    home = iota // once, between the regions
	recomputed             // in each region that uses it
	inRegion               // only in the region that declares it
	copied                 // in an array by thread, and if it is a scalar, in a register during a region
	referenced             // in an array by thread, at one address
)

// variable is a parameter, or one that is declared outside all statements of regions.
type variable struct {
	declarator
	specifiers span
	statement  span // that declares it; empty for a parameter
	word       string
	kind       typeKind

	home       home
	number     int // of its array
	dependence dependence
	checks     string // that hold if it is recomputed
	static     bool
}

var (
	staticWords  = set("static __shared__ constexpr typedef using static_assert namespace extern thread_local")
	storageWords = set("static __shared__ extern thread_local")
	afterNewName = set("= , ; { } [")
)

// isStatic reports whether a statement declares a type, a constant or memory of the whole block.
func (c *cutter) isStatic(s span) bool {
	for i := s.start; i < s.end && c.at(i) != "=" && c.at(i) != "("; i = c.nextInType(i) {
		if staticWords[c.at(i)] || c.at(i) == "{" && c.next(i) == s.end && c.isTypeHead(span{s.start, i}) {
			return true
		}
	}
	d, _ := c.declaration(s)
	return len(d.declarators) > 0 && c.contains(d.specifiers, constWord) && !slices.ContainsFunc(d.declarators, func(one declarator) bool {
		return one.pointer || c.kindOf(d.specifiers) != scalarType || c.valueOf(d.specifiers, one).dependence != 0
	})
}

// isTypeHead tells what stands before the braces of `struct Pair {...}` from `struct Pair p{...}`.
// The members of a union with no name are variables.
func (ts tokens) isTypeHead(head span) bool {
	if key := ts.at(head.start); !typeKeys[key] || key == "typename" || key == "union" && head.end == head.start+1 {
		return false
	}
	names := 0
	for i := head.start; i < head.end && ts.at(i) != ":"; i = ts.nextInType(i) {
		if ts.isName(i) && ts.at(i) != "final" {
			names++
		}
	}
	return names <= 1
}

// valueOf reads the initialiser of a variable that is a scalar, or that the compiler will check to be one.
func (c *cutter) valueOf(specifiers span, d declarator) expression {
	switch kind := c.kindOfDeclarator(specifiers, d); {
	case kind == scalarType && d.initialiser.empty():
		return expression{dependence: onTime}
	case kind > unknownType, kind == unknownType && c.cautious, c.at(d.initialiser.start) != "=", d.initialiser.empty():
		return expression{dependence: unlisted}
	case kind == unknownType:
		e := c.read(span{d.initialiser.start + 1, d.end})
		e.checks += check("is_scalar<decltype(" + c.at(d.name) + ")>")
		return e
	}
	return c.read(span{d.initialiser.start + 1, d.end})
}

// eachValue shows each variable of a declaration to those after it, as their initialisers see it.
func (c *cutter) eachValue(d declaration, test func(declarator, expression) bool) bool {
	for _, one := range d.declarators {
		value, name := c.valueOf(d.specifiers, one), c.at(one.name)
		if c.visible[name] != nil || !test(one, value) {
			return false
		}
		c.visible[name] = &variable{dependence: value.dependence | onLaunch, kind: c.kindOfDeclarator(d.specifiers, one), home: inRegion}
		defer delete(c.visible, name)
	}
	return len(d.declarators) > 0
}

func (c *cutter) declaresUniform(d declaration) bool {
	return c.eachValue(d, func(one declarator, value expression) bool {
		return !c.perThread[one.name] && value.dependence&onThread == 0
	})
}

func (c *cutter) declaresRecomputed(s statement, scopeEnd int) bool {
	d, _ := c.declaration(s.content())
	return s.kind == simple && c.eachValue(d, func(one declarator, value expression) bool { return c.isRecomputable(one, value, scopeEnd) })
}

func (c *cutter) isRecomputable(d declarator, value expression, scopeEnd int) bool {
	name, scope := c.at(d.name), span{d.end, scopeEnd}
	checked := value.checks == "" || len(c.mentionsIn(name, scope)) > 0 // by a region that uses it
	return value.dependence&onTime == 0 && c.useIn(name, scope) == read && checked && len(c.mentionsIn(name, d.initialiser)) == 0
}

func (c *cutter) mentionsIn(name string, s span) []int {
	mentions := c.mentions[name]
	first, _ := slices.BinarySearch(mentions, s.start)
	end, _ := slices.BinarySearch(mentions, max(s.start, s.end))
	return mentions[first:end]
}

// useIn is the most that s does with a scalar.
func (c *cutter) useIn(name string, s span) (most use) {
	for _, i := range c.mentionsIn(name, s) {
		most = max(most, c.uses.of(span{i, i + 1}))
	}
	return most
}

// declare refuses a name that would change what another declaration means when it is repeated.
func (c *cutter) declare(v *variable) *variable {
	c.refuseShadow(v.word, v.name)
	c.visible[v.word] = v
	return v
}

func (c *cutter) refuseShadow(name string, at int) {
	shadows := c.visible[name] != nil
	for _, other := range c.visible {
		shadows = shadows || other.home != inBlock && len(c.mentionsIn(name, span{other.statement.start, min(at, other.statement.end)})) > 0
	}
	if shadows {
		c.refuse(at, "the name %s has two meanings", name)
	}
}

func (c *cutter) forget(variables []*variable) {
	for _, v := range variables {
		delete(c.visible, v.word)
	}
}

// declareParameters gives each thread its own copy of those that it may change.
func (c *cutter) declareParameters(params []parameter) {
	for _, p := range params {
		v := c.declare(&variable{declarator: declarator{name: p.start}, word: p.name, dependence: onLaunch})
		if v.kind, _ = c.splitParameter(p.span); p.pack || p.reference {
			c.refuse(p.start, "a parameter is a reference or a pack")
		}
		checks, shared := c.shareParameter(v)
		if shared && !c.perThread[v.name] {
			c.prologue += checks
			continue
		}
		v.dependence = onThread | onTime
		c.keep(v, c.body)
		c.prologue += v.checkKeep(false) + "__hiploader::Private<decltype(" + v.word + "), " + v.arrayNumber() + "> " + v.array() + "; " +
			eachThread + v.array() + ".make(__hiploader_rank, " + v.word + "); }); "
	}
}

// shareParameter reports whether one copy of v may do for the block. It is either a
// scalar, or a struct of which the kernel only reads scalars.
func (c *cutter) shareParameter(v *variable) (checks string, ok bool) {
	mentions := c.mentions[v.word]
	if !slices.ContainsFunc(mentions, func(i int) bool { return c.at(i+1) == "." }) {
		if c.useIn(v.word, c.body) != read {
			v.dependence |= onTime
		}
		if v.kind == scalarType || len(mentions) == 0 {
			return "", true
		}
		ok, v.kind = v.kind != objectType && !c.cautious, unknownType
		return check("is_scalar<decltype(" + v.word + ")>"), ok
	}
	v.kind = objectType
	for _, i := range mentions {
		member := span{i, i + 1}
		for c.at(member.end) == "." {
			member.end += 2
		}
		spelling, whole := c.join(member, " "), member
		element, path := spelling, "true"
		for c.at(whole.end) == "[" {
			path += " && __hiploader::is_built_in<decltype(" + element + ")>"
			whole.end, element = c.next(whole.end), element+"[0]"
		}
		switch {
		case c.cautious, member.end == i+1, c.uses.of(member) != read:
			return "", false
		case whole != member && c.uses.of(whole) == read && c.at(whole.end) != "->":
			checks += check("is_scalar<decltype(" + spelling + ")> || (" + path + " && __hiploader::is_value<decltype(" + element + ")>)")
		default:
			checks += check("is_scalar<decltype(" + spelling + ")>")
		}
	}
	return checks, true
}

// declareForBlock handles a simple statement that runs once.
func (c *cutter) declareForBlock(s, scope span) (declared []*variable, checks string) {
	d, ok := c.declaration(s)
	if !ok {
		return nil, c.readEffects(s).checks
	}
	for _, one := range d.declarators {
		checks += c.valueOf(d.specifiers, one).checks
		v := c.declare(&variable{declarator: one, word: c.at(one.name), kind: c.kindOfDeclarator(d.specifiers, one), dependence: onLaunch})
		if c.useIn(v.word, scope) != read {
			v.dependence |= onTime
		}
		declared = append(declared, v)
	}
	return declared, checks
}

// declareEarly moves shared memory or a constant ahead of the open region, which then need not end.
func (c *cutter) declareEarly(s statement, open *region) (declared []*variable, ok bool) {
	if open == nil || s.kind != simple || !c.isStatic(s.content()) {
		return nil, false
	}
	names := c.staticNames(s.content())
	if names == nil || slices.ContainsFunc(names, func(i int) bool { return len(c.mentionsIn(c.at(i), open.span)) > 0 }) {
		return nil, false
	}
	declared = c.declareStatic(s.content())
	c.edit(func() {
		open.early += c.spell(s.span)
		c.erase(s.content())
	})
	return declared, true
}

// staticNames are those of the variables that a static statement declares.
func (c *cutter) staticNames(s span) (names []int) {
	if first := c.at(s.start); c.contains(s, set("typedef using static_assert namespace")) || typeKeys[first] && c.at(s.end-1) == "}" {
		return nil
	}
	for _, item := range c.list(s) {
		if name, ok := c.declaredName(item); ok {
			names = append(names, name)
		}
	}
	return names
}

func (c *cutter) declareStatic(s span) (declared []*variable) {
	for i := range c.in(s) {
		if v := c.variableAt(i); v != nil && v.home != inBlock || c.at(i) == "threadIdx" {
			c.refuse(i, "a declaration for the whole block uses %s", c.at(i))
		} else if v == nil && c.isName(i) && afterNewName[c.at(i+1)] && !c.isMember(i) {
			c.refuseShadow(c.at(i), i)
		}
	}
	names := c.staticNames(s)
	dependence := onTime
	if names != nil && (c.contains(s, constexprWord) || !c.contains(s, storageWords)) {
		dependence = 0
	}
	if names != nil && !c.contains(s, storageWords) { // else each region would have a copy, at an address of its own
		c.edit(func() { c.before(s.start, "static ") })
	}
	d, _ := c.declaration(s)
	for _, constant := range d.declarators {
		if !c.contains(s, staticWords) {
			checks := c.valueOf(d.specifiers, constant).checks
			c.edit(func() { c.after(s.end, checks) })
		}
	}
	for _, name := range names {
		v := &variable{declarator: declarator{name: name}, word: c.at(name), kind: objectType, dependence: dependence, static: true}
		declared = append(declared, c.declare(v))
	}
	return declared
}

var constexprWord = set("constexpr")

// threadStatement notes which of the block's variables s may change, and returns those that it declares.
func (c *cutter) threadStatement(s statement, scopeEnd int) (declared []*variable) {
	for i := range c.in(s.span) {
		if v := c.variableAt(i); v != nil && v.home == inBlock && v.kind <= unknownType && c.uses.of(span{i, i + 1}) != read {
			c.perThread[v.name], c.again = true, true
		}
	}
	d, ok := c.declaration(s.content())
	if s.kind == labelled || s.kind == simple && ok && len(d.declarators) == 0 { // the former may be a declaration with an attribute
		c.refuse(s.start, "a statement is not of a known form")
	}
	if s.kind != simple {
		return nil
	}
	for _, one := range d.declarators {
		v := &variable{
			declarator: one, specifiers: d.specifiers, statement: s.span, word: c.at(one.name),
			kind: c.kindOfDeclarator(d.specifiers, one), home: inRegion, dependence: onThread | onTime,
		}
		if value := c.valueOf(d.specifiers, one); c.isRecomputable(one, value, scopeEnd) {
			v.home, v.dependence, v.checks = recomputed, value.dependence|onLaunch, value.checks
		}
		declared = append(declared, c.declare(v))
	}
	return declared
}

// hoist declares for the block those that are recomputed and the same for all threads.
func (c *cutter) hoist(variables []*variable) (declarations string) {
	for _, v := range variables {
		if v.home == recomputed && v.dependence&onThread == 0 {
			declarations += c.spellDeclaration(v)
			v.home = inBlock
		}
	}
	return declarations
}
