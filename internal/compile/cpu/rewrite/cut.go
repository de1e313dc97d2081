package rewrite

import (
	"fmt"
	"slices"
	"strings"
)

// Fibers define what a kernel means. A faster way to run it is to cut it at its
// barriers into regions, each of which is a loop over the block's threads. What lies
// between regions runs once for the block: the loops and conditions around barriers,
// and the variables that those use. So
//
//	int t = threadIdx.x; float sum = a[t];
//	for (int k = n; k; k /= 2) { s[t] = sum; __syncthreads(); sum += s[t ^ k]; }
//
// becomes, in short,
//
//	each_thread([=](rank) { int t = threadIdx.x; sums[rank] = a[t]; });
//	for (int k = n; k; k /= 2) {
//	  each_thread([=](rank) { int t = threadIdx.x; s[t] = sums[rank]; });
//	  each_thread([=](rank) { int t = threadIdx.x; sums[rank] += s[t ^ k]; });
//	}
//
// A kernel is cut only if all of this holds:
//
//   - Each barrier is a statement in braces, an if or a loop, and nothing else.
//   - What runs once for the block is on the list in expression.go.
//   - A variable belongs to its thread, at one address, unless all of its uses are
//     on the list in uses.go.
//   - A variable that outlives its region has no reference in it and no destructor.
//   - A region in which a thread may wait for another ends at a barrier. Such a region
//     goes on as fibers when one does, as any kernel would.
//   - It has none of the words in uncuttable.
//
// Where tokens cannot show a type, a static_assert does.

// cutter is one attempt at cutting a kernel. It changes no token until it has succeeded.
type cutter struct {
	*source
	function
	uses     usesIn
	mentions map[string][]int // where each name stands in the body
	// perThread has the positions of declarations that earlier attempts took for the block's.
	perThread map[int]bool
	cautious  bool // a type that is not spelt as a scalar is not assumed to be one

	visible  map[string]*variable
	depth    int // of loops and conditions around the statement in hand
	private  int // variables so far
	barriers int
	prologue string
	regions  []*region
	edits    []func()
	wrappers []func() // edits that go around regions
	refusal  string   // why the kernel cannot be cut
	again    bool     // perThread has grown
}

// uncuttable has what could tell the difference, or take a path that statements do not show.
var uncuttable = union(typeOfWords, set("goto try ... alloca __builtin_alloca __auto_type bitand and_eq or_eq xor_eq"))

// cut returns nil if the kernel has nothing to be cut at. If the result has no refusal, apply cuts it.
func (s *source) cut(f function, params []parameter) *cutter {
	mentions := map[string][]int{}
	for i, text := range s.in(f.body) {
		if s.isName(i) && !s.isMember(i) && s.at(i-1) != "::" {
			mentions[text] = append(mentions[text], i)
		}
	}
	whole := statement{kind: compound, children: s.statements(f.body)}
	for perThread := map[int]bool{}; ; {
		c := &cutter{
			source: s, function: f, uses: usesIn{s, span{f.params.start, f.body.end + 1}, scalarType}, mentions: mentions,
			perThread: perThread, cautious: s.Fallbacks[s.keyOf(f)] == cautious, visible: map[string]*variable{},
		}
		if !whole.any(c.isBarrier) && !slices.ContainsFunc(whole.children, func(child statement) bool { return s.joins[child.start] }) {
			return nil
		}
		c.refuseUnlisted()
		c.declareParameters(params)
		c.sequence(whole.children, f.body.end)
		if c.refusal != "" || !c.again {
			return c
		}
	}
}

// refuse keeps the first reason.
func (c *cutter) refuse(at int, format string, args ...any) {
	if c.refusal == "" {
		c.refusal = fmt.Sprintf(format, args...) + c.onLine(at)
	}
}

func (ts tokens) onLine(i int) string { return fmt.Sprintf(", on line %d", ts[i].line) }

func (c *cutter) refuseUnlisted() {
	switch {
	case c.FibersOnly:
		c.refusal = "an option asks for that"
	case c.Fallbacks[c.keyOf(c.function)] >= uncut:
		c.refusal = "the compiler found that its types do not allow a cut"
	case c.keepingAddresses().has(c.function):
		c.refusal = "it may use a constructor or an operator that keeps the address of a variable"
	}
	for i, text := range c.in(c.body) {
		if uncuttable[text] {
			c.refuse(i, "it uses %s", text)
		}
		if text == "{" && c.at(i-1) == "(" && c.hasJump(c.inside(i)) {
			c.refuse(i, "it jumps out of an expression")
		}
	}
}

func (ts tokens) hasJump(s span) bool { return ts.contains(s, jumpWords) }

// isBarrier knows __syncthreads(), and the spellings of cooperative groups.
func (c *cutter) isBarrier(s statement) bool {
	const longest = 16
	if s.kind != simple || s.end-s.start > longest {
		return false
	}
	var words []string
	for i, text := range c.in(s.span) {
		if text != "::" && c.at(i+1) != "::" {
			words = append(words, text)
		}
	}
	switch text := strings.Join(words, " "); {
	case text == "__syncthreads ( ) ;":
		return true
	case text == "this_thread_block ( ) . sync ( ) ;":
		return c.isLibrarys(words[0])
	case len(words) == 6 && text == words[0]+" . sync ( ) ;":
		return c.namesThisBlock(words[0])
	case len(words) == 5 && text == "sync ( "+words[2]+" ) ;":
		return c.namesThisBlock(words[2]) && c.isLibrarys("sync") && c.visible["sync"] == nil
	}
	return false
}

// namesThisBlock reports whether a name is declared as this_thread_block(), and then only
// has its members used or is passed on.
func (c *cutter) namesThisBlock(name string) bool {
	mentions := c.mentions[name]
	if len(mentions) == 0 || c.at(mentions[0]+1) != "=" || c.at(mentions[0]-1) != "auto" && c.at(mentions[0]-1) != "thread_block" {
		return false
	}
	value := span{mentions[0] + 2, c.find(mentions[0], ";")}
	if c.at(value.start+1) == "::" {
		value.start += 2
	}
	return c.join(value, "") == "this_thread_block()" && c.isLibrarys("this_thread_block") && !slices.ContainsFunc(mentions[1:], func(i int) bool {
		return c.at(i+1) != "." && (c.at(i-1) != "(" && c.at(i-1) != "," || c.at(i+1) != ")" && c.at(i+1) != ",")
	})
}

// mustRunOnce reports whether a statement cannot be part of a region.
func (c *cutter) mustRunOnce(s statement) bool {
	return s.any(c.isBarrier) || c.leavesLoop(s, "break", "continue") || s.kind == simple && c.isStatic(s.content())
}

// mayRunOnce reports whether running a statement once does for all threads, and keeps a variable or the threads together.
func (c *cutter) mayRunOnce(s statement) bool {
	switch s.kind {
	case jump:
		return c.at(s.start+1) == ";"
	case conditional:
		return s.any(c.isReturn) && c.readEffects(s.header).dependence&onThread == 0
	case simple:
		if d, ok := c.declaration(s.content()); ok {
			return c.declaresUniform(d)
		}
		return !s.content().empty() && c.readEffects(s.content()).dependence&onThread == 0
	case compound, loop, selection, labelled:
	}
	return false
}

func (ts tokens) isReturn(s statement) bool { return s.kind == jump && ts.at(s.start) == "return" }

// sequence goes through the statements of a scope that ends at end.
func (c *cutter) sequence(statements []statement, end int) {
	var open *region
	var declared []*variable
	closeRegion := func(atBarrier bool) {
		if open != nil {
			open.atBarrier = atBarrier
			c.finish(open, end)
		}
		open = nil
	}
	for _, s := range statements {
		if c.refusal != "" {
			return
		}
		// A region that may wait goes on for as long as it can.
		mayEnd := open == nil || c.waitIn(open.span) < 0
		if c.joins[s.start] && mayEnd {
			closeRegion(false)
			c.edit(func() { delete(c.joins, s.start) })
		}
		if variables, ok := c.declareEarly(s, open); ok {
			declared = append(declared, variables...)
			continue
		}
		if c.mustRunOnce(s) || mayEnd && !c.declaresRecomputed(s, end) && c.mayRunOnce(s) {
			closeRegion(c.isBarrier(s))
			declared = append(declared, c.blockStatement(s, end)...)
			continue
		}
		recomputed := c.declaresRecomputed(s, end)
		variables := c.threadStatement(s, end)
		declared = append(declared, variables...)
		if open == nil && recomputed { // each region that wants them declares them
			text := c.hoist(variables)
			c.edit(func() { c.erase(s.span); c.replace(s.start, text) })
			continue
		}
		if open == nil {
			open = &region{span: s.span}
		}
		open.end, open.statements, open.own = s.end, append(open.statements, s), append(open.own, variables...)
	}
	closeRegion(false)
	c.forget(declared)
}

// blockStatement returns the variables that s adds to its scope.
func (c *cutter) blockStatement(s statement, scopeEnd int) []*variable {
	switch s.kind {
	case simple:
		if c.isBarrier(s) {
			c.barriers++
			c.edit(func() { c.erase(s.content()) })
			return nil
		}
		if c.isStatic(s.content()) {
			return c.declareStatic(s.content())
		}
		declared, checks := c.declareForBlock(s.content(), span{s.end, scopeEnd})
		c.edit(func() { c.after(s.end-1, checks) })
		return declared
	case compound:
		c.sequence(s.children, s.end-1)
	case conditional, loop:
		c.control(s)
	case selection, labelled:
		c.refuse(s.start, "a barrier is in a switch or has a label")
	case jump:
	}
	return nil
}

// control requires that all threads take the same way through an if or a loop.
func (c *cutter) control(s statement) {
	const reason = "threads may differ in the `%s` around a barrier"
	conditions, checks := []span{s.header}, ""
	switch {
	case c.at(s.start+1) == "constexpr":
		conditions = nil
	case c.at(s.start) == "for":
		start, condition, step, ok := c.forParts(s.header)
		if !ok || !start.empty() && !c.mayRunOnce(statement{span: span{start.start, start.end + 1}}) {
			c.refuse(s.start, reason, "for")
			return
		}
		// The loop's own variables may change in its header, and still be fixed for one pass.
		var declared []*variable
		declared, checks = c.declareForBlock(start, s.children[0].span)
		defer c.forget(declared)
		conditions = []span{condition, step}
	}
	for _, condition := range conditions {
		e := c.readEffects(condition)
		if checks += e.checks; e.dependence&onThread != 0 {
			c.refuse(s.start, reason, c.at(s.start))
		}
	}
	c.depth++
	defer func() { c.depth-- }()
	for _, child := range s.children {
		c.sequence([]statement{child}, child.end)
		c.wrappers = append(c.wrappers, func() { c.wrap(child.span, "{ "+checks, "}") })
	}
}

func (c *cutter) edit(change func()) { c.edits = append(c.edits, change) }
