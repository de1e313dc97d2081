package rewrite

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// region is a run of statements that each thread goes through by itself.
type region struct {
	span
	prelude   string // before the loop
	captures  string // besides the copies
	enter     string // for each thread
	leave     string
	returns   []statement
	atBarrier bool // one follows it
	last      bool // nothing follows it
}

// apply writes the regions, now that it is known whether threads return from any but the last.
func (c *cutter) apply(prologue string) {
	for _, change := range c.edits {
		change()
	}
	departures := slices.ContainsFunc(c.regions, func(r *region) bool { return len(r.returns) > 0 && !r.last })
	if departures {
		prologue += "__hiploader::Departures __hiploader_departures; auto* const __hiploader_gone = &__hiploader_departures; "
	}
	c.after(c.body.start-1, prologue)
	for _, r := range c.regions {
		skip, check := "", ""
		if departures {
			skip = "if (__hiploader_gone->has(__hiploader_rank)) return; "
		}
		if len(r.returns) > 0 && !r.last {
			check = "if (__hiploader_gone->all()) return; "
			for _, s := range r.returns {
				c.before(s.start, "{ __hiploader_gone->add(__hiploader_rank); ")
				c.after(s.end-1, " }")
			}
		}
		c.before(r.start, r.prelude+eachThread(r.captures)+skip+r.enter)
		c.after(r.end-1, fmt.Sprintf(" %s}, %t); %s", r.leave, r.atBarrier && !departures, check))
	}
	for _, s := range c.braced {
		c.before(s.start, "{")
		c.after(s.end-1, "}")
	}
}

func eachThread(captures string) string {
	return "__hiploader::each_thread([=" + captures + "](unsigned long __hiploader_rank __attribute__((unused))) " + alwaysInline + " -> void { "
}

// keep gives v an array by thread.
func (c *cutter) keep(v *variable, scope span) {
	if v.home = referenced; v.scalar && !c.usedIn(v, scope, c.mayEscape) {
		v.home = copied
	}
	c.private++
	v.number = c.private
	lambda, reference := c.at(v.initialiser.start+1) == "[", c.contains(span{v.start, v.name}, referenceMarks)
	c.refused = c.refused || c.private > maxPrivate || !v.statement.empty() && (lambda || reference)
}

// finish decides what becomes of the variables that a region declares, and writes its ends.
func (c *cutter) finish(r *region, own []*variable, scopeEnd int) {
	c.regions = append(c.regions, r)
	r.last = r.end == c.body.end && c.depth == 0
	keepsAddress := false
	for _, v := range c.needs(r.span, r.start) {
		modified := c.usedIn(v, r.span, c.mayModify)
		keepsAddress = keepsAddress || modified && c.mayPoint(v)
		r.enter += c.redeclare(v, modified)
		if v.home == copied && modified {
			r.leave += v.save()
		}
	}
	rest := span{r.end, scopeEnd}
	for _, v := range own {
		scope := span{v.end, scopeEnd}
		dies := rest.empty() || v.scalar && !c.usedIn(v, rest, anyUse) && !c.usedIn(v, scope, c.mayEscape)
		if v.home == inRegion && !dies {
			c.keep(v, scope)
			keepsAddress = keepsAddress || c.mayPoint(v)
			r.prelude += c.probe(v)
			if v.home == copied {
				r.leave += v.save()
			}
		}
	}
	if keepsAddress {
		r.captures = c.captureStructs()
	}
	c.respell(own)
}

func (c *cutter) mayPoint(v *variable) bool {
	return v.pointer || c.contains(v.specifiers, set("auto"))
}

// captureStructs lets a pointer into a parameter outlive the region, as one into the region's copy would not.
func (c *cutter) captureStructs() (captures string) {
	hasMember := func(i int) bool { return c.at(i+1) == "." }
	for _, name := range slices.Sorted(maps.Keys(c.visible)) {
		if v := c.visible[name]; v.home == inBlock && !v.scalar && !v.static && c.usedIn(v, c.body, hasMember) {
			captures += fmt.Sprintf(", &%s = __hiploader::as_const(%[1]s)", name)
		}
	}
	return captures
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

// probe declares v's array. A lambda that never runs finds its type, which may be auto.
func (c *cutter) probe(v *variable) string {
	var context strings.Builder
	for _, other := range c.needs(span{v.specifiers.start, v.end}, v.name) {
		context.WriteString(c.redeclare(other, true))
	}
	return fmt.Sprintf("auto %s_probe = [=](unsigned long __hiploader_rank __attribute__((unused))) { %s%sreturn %s; }; decltype(%[1]s_probe(0)) %[1]s; ",
		v.array(), context.String(), c.spellDeclaration(v), v.like())
}

func (v *variable) array() string { return fmt.Sprint("__hiploader_private", v.number) }

func (v *variable) like() string {
	return fmt.Sprintf("__hiploader::private_like<%d>(%s)", v.number, v.word)
}

func (v *variable) save() string {
	return fmt.Sprintf("%s.put(__hiploader_rank, %s); ", v.array(), v.word)
}

// redeclare brings a variable into a later region.
func (c *cutter) redeclare(v *variable, modified bool) string {
	as := "auto&"
	switch {
	case v.home == recomputed, v.home == inRegion:
		return c.spellDeclaration(v)
	case v.home == copied && modified:
		as = "auto"
	case v.home == copied:
		as = "const auto"
	}
	return fmt.Sprintf("%s %s __attribute__((unused)) = %s.at(__hiploader_rank); ", as, v.word, v.array())
}

// spellDeclaration declares v alone, and as const if it is recomputed.
func (c *cutter) spellDeclaration(v *variable) string {
	qualifiers := v.specifiers
	if v.pointer {
		qualifiers = span{v.start, v.name}
	}
	constant, assertion := "", ""
	if v.home == recomputed {
		if !c.contains(qualifiers, constantWords) {
			constant = "const"
		}
		if !v.scalar && !c.namesThisBlock(v.word) {
			assertion = scalarAssertion(v.word)
		}
	}
	return fmt.Sprintf("%s %s %s %s; %s", c.spell(v.specifiers), c.spell(span{v.start, v.name}), constant, c.spell(span{v.name, v.end}), assertion)
}

// construct makes v in its array, since an object may point into itself.
func (c *cutter) construct(v *variable) string {
	initialiser := c.spell(v.initialiser)
	if value := (span{v.initialiser.start + 1, v.end}); c.at(v.initialiser.start) == "=" {
		if initialiser = c.spell(value); c.at(value.start) != "{" {
			initialiser = "(" + initialiser + ")"
		}
	}
	return fmt.Sprintf("::new (%s.slot(__hiploader_rank)) typename decltype(%[1]s)::Element %s; ", v.array(), initialiser)
}

// respell replaces the declarations in a region that cannot stand as they are.
func (c *cutter) respell(own []*variable) {
	for len(own) > 0 {
		whole, text, changed := own[0].statement, "", false
		for ; len(own) > 0 && own[0].statement == whole; own = own[1:] {
			v := own[0]
			changed = changed || v.home == referenced || v.home == recomputed
			if v.home == referenced {
				text += c.construct(v) + c.redeclare(v, true)
			} else {
				text += c.spellDeclaration(v)
			}
		}
		if changed {
			c.edit(func() {
				c.erase(whole)
				c.replace(whole.start, text)
			})
		}
	}
}
