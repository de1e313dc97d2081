package rewrite

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// region is a run of statements that each thread goes through by itself.
type region struct {
	span
	statements []statement
	own        []*variable // that it declares

	early     string // declarations that were moved out of it
	prelude   string // before the loop
	enter     string // for each thread
	leave     string
	postlude  string
	limit     string // on threadIdx.x, if the threads past it do nothing
	atBarrier bool   // one follows it
	last      bool   // nothing follows it
}

const eachThread = "__hiploader::each_thread([=](unsigned long __hiploader_rank __attribute__((unused))) " + alwaysInline + " -> void { "

// maxPrivate bounds the memory of a kernel's arrays, which take up to 1 MiB each.
const maxPrivate = 128

// apply writes the regions, now that it is known whether threads return from any but the last.
func (c *cutter) apply() {
	for _, change := range c.edits {
		change()
	}
	returnsEarly := func(r *region) bool { return !r.last && statement{children: r.statements}.any(c.isReturn) }
	departures := slices.ContainsFunc(c.regions, returnsEarly)
	if departures {
		c.prologue += "__hiploader::Departures __hiploader_departures; auto* const __hiploader_gone = &__hiploader_departures; "
	}
	for _, r := range c.regions {
		if departures {
			r.enter = "if (__hiploader_gone->has(__hiploader_rank)) return; " + r.enter
		}
		if returnsEarly(r) {
			r.postlude = "if (__hiploader_gone->all()) return; " + r.postlude
			statement{children: r.statements}.any(func(s statement) bool {
				if c.isReturn(s) {
					c.wrap(s.span, "{ __hiploader_gone->add(__hiploader_rank); ", " }")
				}
				return false
			})
		}
		c.markWaits(c.function, r.statements)
		arguments := strconv.FormatBool(r.atBarrier && !departures)
		if r.limit != "" {
			arguments += ", " + r.limit
		}
		c.wrap(r.span, r.early+r.prelude+eachThread+r.enter, fmt.Sprintf(" %s}, %s); %s", r.leave, arguments, r.postlude))
	}
	for _, wrap := range c.wrappers {
		wrap()
	}
}

// finish decides what becomes of the variables that a region declares, and writes its ends.
func (c *cutter) finish(r *region, scopeEnd int) {
	c.regions = append(c.regions, r)
	r.last = r.end == c.body.end && c.depth == 0
	if at := c.waitIn(r.span); at >= 0 && !r.atBarrier && !r.last {
		c.refuse(at, "a thread may wait for another at %s, with no barrier next", c.at(at))
	}
	c.narrow(r)
	for _, v := range c.needs(r.span, r.start) {
		modified := c.useIn(v.word, r.span) != read
		r.enter += c.redeclare(v, modified)
		if v.home == copied && modified {
			r.leave += v.save()
		}
	}
	rest := span{r.end, scopeEnd}
	for _, v := range r.own {
		scope := span{v.name + 1, scopeEnd}
		dies := rest.empty() || v.kind == scalarType && len(c.mentionsIn(v.word, rest)) == 0 && c.useIn(v.word, scope) != escapes
		if v.home == inRegion && !dies {
			c.keep(v, scope)
			r.prelude += c.declareArray(v)
			if v.home == copied {
				r.leave += v.save()
			}
		}
	}
	c.respell(r.own)
	if !rest.empty() {
		r.postlude = c.hoist(r.own)
	}
}

// keep gives v an array by thread.
func (c *cutter) keep(v *variable, scope span) {
	if v.home = referenced; v.kind <= unknownType && c.useIn(v.word, scope) != escapes {
		v.home = copied
	}
	c.private++
	v.number = c.private
	switch {
	case c.private > maxPrivate:
		c.refuse(v.name, "more than %d variables outlive a barrier", maxPrivate)
	case c.contains(span{v.start, v.name}, referenceMarks) && !v.statement.empty():
		c.refuse(v.name, "the reference %s outlives a barrier", v.word)
	case len(c.bodiesIn(v.initialiser)) > 0, c.at(v.initialiser.start+1) == "[" && !v.initialiser.empty():
		c.refuse(v.name, "%s is made from a lambda and outlives a barrier", v.word)
	case len(c.mentionsIn(v.word, v.initialiser)) > 0:
		c.refuse(v.name, "%s is made from itself", v.word)
	}
}

// needs lists, in order, the threads' variables from before a position that s uses, however indirectly.
func (c *cutter) needs(s span, before int) []*variable {
	needed := map[*variable]bool{}
	var add func(span)
	add = func(s span) {
		for i := range c.in(s) {
			if v := c.variableAt(i); v != nil && v.home != inBlock && v.name < before && !needed[v] {
				if needed[v] = true; v.home == recomputed || v.home == inRegion {
					add(v.specifiers)
					add(v.span)
				}
			}
		}
	}
	add(s)
	return slices.SortedFunc(maps.Keys(needed), func(a, b *variable) int { return a.name - b.name })
}

// declareArray finds v's type, unless that is spelt out, with a lambda that never runs.
func (c *cutter) declareArray(v *variable) string {
	spelling := c.spell(v.specifiers) + " " + c.spell(span{v.start, v.name})
	if v.home == copied && v.kind == scalarType && !c.contains(v.specifiers, notInTypes) && v.initialiser.start == v.name+1 {
		return fmt.Sprintf("__hiploader::Private<%s, %d> %s; ", spelling, v.number, v.array())
	}
	var context strings.Builder
	for _, other := range c.needs(span{v.specifiers.start, v.end}, v.name) {
		context.WriteString(c.redeclare(other, true))
	}
	return fmt.Sprintf("auto %s_probe = [=](unsigned long __hiploader_rank __attribute__((unused))) { %s%s"+
		"%sreturn __hiploader::Private<decltype(%s), %d, __alignof__(%[5]s)>(); }; decltype(%[1]s_probe(0)) %[1]s; ",
		v.array(), context.String(), c.spellDeclaration(v), v.checkKeep(c.contains(v.initialiser, openingBrace)), v.word, v.number)
}

// keepMessage marks a variable that cannot outlive its region.
const keepMessage = "hiploader cannot keep this variable"

// checkKeep asks more of a variable with braces, which may bind a temporary to a member and make it live as long.
func (v *variable) checkKeep(braced bool) string {
	return fmt.Sprintf("static_assert(__hiploader::may_keep<decltype(%s), %t>, %q); ", v.word, braced, keepMessage)
}

var notInTypes = union(annotations, set("auto register"))

func (v *variable) arrayNumber() string { return strconv.Itoa(v.number) }
func (v *variable) array() string       { return "__hiploader_private" + v.arrayNumber() }

func (v *variable) save() string {
	return fmt.Sprintf("%s.save(__hiploader_rank, %s); ", v.array(), v.word)
}

// redeclare brings a variable into a later region.
func (c *cutter) redeclare(v *variable, modified bool) string {
	as := "auto&"
	switch {
	case v.home == recomputed, v.home == inRegion:
		return c.spellDeclaration(v)
	case v.home == copied && modified:
		as = "typename decltype(" + v.array() + ")::Local"
	case v.home == copied:
		as = "const typename decltype(" + v.array() + ")::Local"
	}
	return fmt.Sprintf("%s %s __attribute__((unused)) = %s.at(__hiploader_rank); ", as, v.word, v.array())
}

// spellDeclaration declares v alone, and as const if it is recomputed.
func (c *cutter) spellDeclaration(v *variable) string {
	qualifiers := v.specifiers
	if v.pointer {
		qualifiers = span{v.start, v.name}
	}
	constant := ""
	if v.home == recomputed && !c.contains(qualifiers, constWord) {
		constant = "const"
	}
	return fmt.Sprintf("%s %s %s %s __attribute__((unused)) %s; %s",
		c.spell(v.specifiers), c.spell(span{v.start, v.name}), constant, c.spell(span{v.name, v.initialiser.start}), c.spell(v.initialiser), v.checks)
}

// isMadeInPlace is true unless v is surely a scalar, with a value to copy to its array: an object may point into itself.
func (v *variable) isMadeInPlace() bool {
	return v.home == referenced || v.home == copied && (v.kind != scalarType || v.initialiser.empty())
}

// respell changes the declarations in a region that cannot stand as they are. Their initialisers stay on their lines.
func (c *cutter) respell(own []*variable) {
	for len(own) > 0 {
		count := 1
		for count < len(own) && own[count].statement == own[0].statement {
			count++
		}
		variables := own[:count]
		own = own[count:]
		for _, v := range variables {
			c.edit(func() { c.after(v.statement.end-1, v.checks) })
		}
		if !slices.ContainsFunc(variables, (*variable).isMadeInPlace) {
			continue
		}
		specifiers := c.spell(variables[0].specifiers) + " "
		c.edit(func() { c.erase(variables[0].specifiers) })
		for _, v := range variables {
			c.edit(func() { c.separate(v, specifiers) })
		}
	}
}

// separate makes a statement of one declarator.
func (c *cutter) separate(v *variable, specifiers string) {
	if c.at(v.end) == "," {
		c.replace(v.end, ";")
	}
	if !v.isMadeInPlace() {
		c.before(v.start, specifiers)
		return
	}
	c.erase(span{v.start, v.initialiser.start})
	c.replace(v.start, fmt.Sprintf("::new (%s.slot(__hiploader_rank)) typename decltype(%[1]s)::Element ", v.array()))
	if equals := v.initialiser.start; c.at(equals) == "=" {
		if c.replace(equals, ""); c.at(equals+1) != "{" {
			c.replace(equals, "(")
			c.before(v.end, ")")
		}
	}
	c.after(v.end, c.redeclare(v, true))
}
