package rewrite

import (
	"slices"
	"strings"
)

// A kernel is cut at its barriers into regions, each of which is a loop over the
// block's threads. What lies between regions runs once for the block: the loops
// and conditions around barriers, and the variables that those use. So
//
//	int t = threadIdx.x; float sum = a[t];
//	for (int k = n; k; k /= 2) { s[t] = sum; __syncthreads(); sum += s[t ^ k]; }
//
// becomes, in short,
//
//	each_thread([=](rank) { const int t = threadIdx.x; sums[rank] = a[t]; });
//	for (int k = n; k; k /= 2) {
//	  each_thread([=](rank) { const int t = threadIdx.x; s[t] = sums[rank]; });
//	  each_thread([=](rank) { const int t = threadIdx.x; sums[rank] += s[t ^ k]; });
//	}
//
// Two things make this safe without knowing types. A variable that is taken to be
// the same for all threads, or to be recomputable, is const in a region, so a wrong
// guess does not compile. And a region that waits after all, in a warp operation or
// a helper's barrier, goes on as fibers like any kernel.

// cutter is one attempt at cutting a kernel. It changes no token until it has succeeded.
type cutter struct {
	*source
	body span
	uses map[string][]int // where each name stands in the body
	// perThread has the positions of declarations that earlier attempts took for the block's.
	perThread map[int]bool

	visible map[string]*variable
	depth   int // of loops and conditions around the statement in hand
	private int // variables so far
	regions []*region
	edits   []func()
	braced  []span // the branches and bodies around regions, which may have been one statement
	refused bool   // the kernel cannot be cut
	again   bool   // perThread has grown
}

var uncuttable = set("goto try ... alloca __builtin_alloca")

// cut reports whether the kernel has barriers and could be cut at them.
func (s *source) cut(f function, params []parameter) bool {
	uses := map[string][]int{}
	for i, text := range s.in(f.body) {
		if uncuttable[text] || text == "{" && s.at(i-1) == "(" && !s.isWord(i-2) { // the latter may hide a return
			return false
		}
		if s.isName(i) && !s.isMember(i) && s.at(i-1) != "::" {
			uses[text] = append(uses[text], i)
		}
	}
	whole := statement{span: span{f.body.start - 1, f.body.end + 1}, kind: compound, children: s.statements(f.body)}
	for perThread := map[int]bool{}; ; {
		c := &cutter{source: s, body: f.body, uses: uses, perThread: perThread, visible: map[string]*variable{}}
		if !whole.any(c.isBarrier) {
			return false
		}
		prologue := c.declareParameters(params)
		c.sequence(whole.children, f.body.end)
		if c.refused {
			return false
		}
		if !c.again {
			c.apply(prologue)
			return true
		}
	}
}

// isBarrier knows __syncthreads(), and the spellings of cooperative groups.
func (c *cutter) isBarrier(s statement) bool {
	if s.kind != simple || s.end-s.start > 16 {
		return false
	}
	var words []string
	for i, text := range c.in(s.span) {
		if text != "::" && c.at(i+1) != "::" {
			words = append(words, text)
		}
	}
	switch text := strings.Join(words, ""); {
	case text == "__syncthreads();", text == "this_thread_block().sync();":
		return true
	case len(words) == 6 && text == words[0]+".sync();":
		return c.namesThisBlock(words[0])
	case len(words) == 5 && text == "sync("+words[2]+");":
		return c.namesThisBlock(words[2])
	}
	return false
}

// namesThisBlock reports whether a name is declared once, as this_thread_block().
func (c *cutter) namesThisBlock(name string) bool {
	uses := c.uses[name]
	if len(uses) == 0 || c.at(uses[0]+1) != "=" {
		return false
	}
	end := c.find(uses[0], ";")
	redeclared := slices.ContainsFunc(uses[1:], func(i int) bool { return c.isName(i-1) || c.at(i-1) == "auto" || c.at(i-1) == ">" || c.at(i+1) == "=" })
	return c.at(end-3) == "this_thread_block" && end-uses[0] <= 8 && !redeclared
}

// forBlock reports whether a statement runs once for the block, between regions.
func (c *cutter) forBlock(s statement) bool {
	isReturn := func(s statement) bool { return s.kind == jump && c.at(s.start) == "return" }
	switch {
	case s.any(c.isBarrier), c.leavesLoop(s, "break", "continue"):
		return true
	case s.kind == jump:
		return c.at(s.start+1) == ";"
	case s.kind == conditional:
		return s.any(isReturn) && c.uniform(s.header)
	case s.kind != simple:
		return false
	}
	content := span{s.start, s.end - 1}
	if d, ok := c.declaration(content); ok || c.isStatic(content) {
		return c.isStatic(content) || c.declaresUniform(d)
	}
	return !content.empty() && c.uniform(content)
}

// uniform reports whether running e once does for all threads.
func (c *cutter) uniform(e span) bool { return c.dependence(e, true)&onThread == 0 }

// sequence goes through the statements of a scope that ends at end.
func (c *cutter) sequence(statements []statement, end int) {
	var open *region
	var own []*variable // declared in the open region
	var declared []*variable
	closeRegion := func() {
		if open != nil {
			c.finish(open, own, end)
		}
		open, own = nil, nil
	}
	for _, s := range statements {
		if c.refused {
			return
		}
		if c.forBlock(s) {
			if open != nil {
				open.atBarrier = c.isBarrier(s)
			}
			closeRegion()
			declared = append(declared, c.blockStatement(s, end)...)
			continue
		}
		variables := c.threadStatement(s, end)
		declared = append(declared, variables...)
		if open == nil && len(variables) > 0 && !slices.ContainsFunc(variables, func(v *variable) bool { return v.home != recomputed }) {
			c.edit(func() { c.erase(s.span) }) // each region that wants them declares them
			continue
		}
		if open == nil {
			open = &region{span: s.span}
		}
		open.end, own = s.end, append(own, variables...)
		s.any(func(s statement) bool {
			if s.kind == jump && c.at(s.start) == "return" {
				open.returns = append(open.returns, s)
			}
			return false
		})
	}
	closeRegion()
	c.forget(declared)
}

// blockStatement returns the variables that s adds to its scope.
func (c *cutter) blockStatement(s statement, scopeEnd int) []*variable {
	switch s.kind {
	case simple:
		if c.isBarrier(s) {
			c.edit(func() { c.erase(span{s.start, s.end - 1}) })
			return nil
		}
		return c.declareForBlock(span{s.start, s.end - 1}, scopeEnd, span{})
	case compound:
		c.sequence(s.children, s.end-1)
	case conditional, loop:
		c.control(s)
	case selection, labelled:
		c.refused = true
	case jump:
	}
	return nil
}

// control requires that all threads take the same way through an if or a loop.
func (c *cutter) control(s statement) {
	conditions := []span{s.header}
	switch {
	case c.at(s.start+1) == "constexpr":
		conditions = nil
	case c.at(s.start) == "for":
		first := c.find(s.header.start, ";")
		second := c.find(first+1, ";")
		start := span{s.header.start, first}
		if second >= s.header.end || !c.forBlock(statement{span: span{start.start, first + 1}}) && !start.empty() {
			c.refused = true
			return
		}
		defer c.forget(c.declareForBlock(start, s.end, s.header))
		conditions = []span{{first + 1, second}, {second + 1, s.header.end}}
	}
	for _, condition := range conditions {
		c.refused = c.refused || !c.uniform(condition)
	}
	c.depth++
	defer func() { c.depth-- }()
	for _, child := range s.children {
		c.sequence([]statement{child}, child.end)
		c.braced = append(c.braced, child.span)
	}
}

func (c *cutter) edit(change func()) { c.edits = append(c.edits, change) }
