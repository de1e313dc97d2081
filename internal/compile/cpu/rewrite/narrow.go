package rewrite

import "fmt"

// A step of a tree reduction is `if (t < k) ...`, which most threads skip. A region that
// is no more than that loops over the first k threads of each row, with no test.

var (
	// tighterThanLess are the operators that a bound may have outside parentheses.
	tighterThanLess = set("+ - * / % .")
	looserThanAnd   = []string{"||", "?", ","}
)

// narrow notes in r how many threads of a row pass its `if`, when that can be known before its loop.
func (c *cutter) narrow(r *region) {
	guard := r.statements[0]
	if len(r.statements) > 1 || guard.kind != conditional || len(guard.children) > 1 || c.at(guard.start+1) != "(" {
		return
	}
	// With nothing left for the compiler to check, every operator is the language's own.
	if e := c.read(guard.header); e.dependence == unlisted || e.checks != "" || c.find(guard.header.start, looserThanAnd...) < guard.header.end {
		return
	}
	term := span{guard.header.start, c.find(guard.header.start, "&&")}
	operator := min(c.find(term.start, "<", "=="), term.end)
	columnType, bound := c.typeOfColumn(span{term.start, operator}), span{operator + 1, term.end}
	if columnType == "" || bound.empty() || !c.isBound(bound) {
		return
	}
	limit := c.join(bound, " ")
	if c.at(operator) == "==" {
		if limit != "0" {
			return
		}
		limit = "1"
	}
	r.limit = fmt.Sprintf("__hiploader::columns_below<%s>(%s)", columnType, limit)
	c.edit(func() { c.erase(term); c.replace(term.start, "true") })
}

// typeOfColumn is empty unless s is threadIdx.x, or an integer that always holds it.
func (c *cutter) typeOfColumn(s span) string {
	v := c.variableAt(s.start)
	switch {
	case c.visible["threadIdx"] != nil:
		return ""
	case c.join(s, "") == "threadIdx.x":
		return "unsigned"
	case s.end != s.start+1, v == nil, v.home != recomputed, v.pointer:
		return ""
	case c.join(v.initialiser, "") != "=threadIdx.x", !indexType().MatchString(c.join(v.specifiers, "")):
		return ""
	case c.contains(v.specifiers, autoWord):
		return "unsigned"
	}
	return c.join(v.specifiers, " ")
}

var autoWord = set("auto")

// isBound reports whether s is the whole right side of a comparison, and means the same before the region.
func (c *cutter) isBound(s span) bool {
	for i := s.start; i < s.end; i = c.next(i) {
		if !c.isWord(i) && !c.isNumber(i) && c.at(i) != "(" && !tighterThanLess[c.at(i)] {
			return false
		}
	}
	for i, text := range c.in(s) {
		if c.tokens[i].out != text { // its arithmetic has been given a GPU's meaning
			return false
		}
	}
	return c.read(s).dependence&onThread == 0 && len(c.needs(s, s.start)) == 0
}
