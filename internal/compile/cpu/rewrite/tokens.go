package rewrite

import (
	"iter"
	"strings"
)

// tokens is a whole source. Positions outside it read as empty tokens.
type tokens []token

// span is the tokens from start up to, but without, end.
type span struct{ start, end int }

func (s span) empty() bool { return s.start >= s.end }

var (
	closers = map[string]string{"(": ")", "[": "]", "{": "}"}
	// annotations take parentheses, and are no part of a declarator.
	annotations = set("__attribute__ __attribute alignas __launch_bounds__ __declspec")
	typeOfWords = set("decltype __decltype typeof __typeof __typeof__")
)

// pairBrackets reports whether they all have a partner.
func (ts tokens) pairBrackets() bool {
	var open []int32
	for i := range ts {
		if ts[i].parent = -1; len(open) > 0 {
			ts[i].parent = open[len(open)-1]
		}
		switch ts[i].text {
		case "(", "[", "{":
			open = append(open, int32(i))
		case ")", "]", "}":
			last := len(open) - 1
			if last < 0 || closers[ts[open[last]].text] != ts[i].text {
				return false
			}
			ts[i].partner, ts[open[last]].partner = open[last], int32(i)
			open = open[:last]
		}
	}
	return len(open) == 0
}

func (ts tokens) at(i int) string {
	if i < 0 || i >= len(ts) {
		return ""
	}
	return ts[i].text
}

func (ts tokens) isWord(i int) bool { return ts.at(i) != "" && ts[i].kind == word }

// isName is false for keywords.
func (ts tokens) isName(i int) bool { return ts.isWord(i) && !keywords[ts[i].text] }

func (ts tokens) opens(i int) bool {
	text := ts.at(i)
	return text == "(" || text == "[" || text == "{"
}

func (ts tokens) closes(i int) bool {
	text := ts.at(i)
	return text == ")" || text == "]" || text == "}"
}

func (ts tokens) partner(i int) int { return int(ts[i].partner) }

// parent is the bracket that opens what i is in, or -1. That of a closing bracket is its partner.
func (ts tokens) parent(i int) int { return int(ts[i].parent) }

// nameBefore steps back over template arguments.
func (ts tokens) nameBefore(i int) string {
	if ts.at(i-1) == ">" || ts.at(i-1) == ">>" {
		i = ts.anglesStart(i - 1)
	}
	return ts.at(i - 1)
}

// inside is what the bracket that opens at i holds.
func (ts tokens) inside(i int) span { return span{i + 1, ts.partner(i)} }

// next steps over one token, or over all that a bracket holds.
func (ts tokens) next(i int) int {
	if ts.opens(i) {
		return ts.partner(i) + 1
	}
	return i + 1
}

// nextInType is next, but also steps over template arguments and annotations.
func (ts tokens) nextInType(i int) int {
	if ts.at(i+1) == "(" && (annotations[ts[i].text] || typeOfWords[ts[i].text]) {
		return ts.next(i + 1)
	}
	if ts.at(i) == "<" && ts.isWord(i-1) {
		if end, ok := ts.afterAngles(i); ok {
			return end
		}
	}
	return ts.next(i)
}

// afterAngles finds the end of the template arguments that may open at i.
func (ts tokens) afterAngles(i int) (end int, ok bool) {
	for depth := 0; ts.at(i) != "" && ts.at(i) != ";" && !ts.closes(i); i = ts.next(i) {
		switch ts[i].text {
		case "<":
			depth++
		case ">", ">>":
			if depth -= len(ts[i].text); depth <= 0 {
				return i + 1, depth == 0
			}
		}
	}
	return 0, false
}

// find is the first of the texts from i on, outside brackets. Failing that, it
// is the end of the brackets that i is in.
func (ts tokens) find(i int, texts ...string) int {
	for ; ts.at(i) != "" && !ts.closes(i); i = ts.next(i) {
		for _, text := range texts {
			if ts[i].text == text {
				return i
			}
		}
	}
	return i
}

// list splits declarations at their commas.
func (ts tokens) list(s span) (items []span) {
	for start, i := s.start, s.start; start < s.end; i = ts.nextInType(i) {
		if i >= s.end || ts[i].text == "," {
			items = append(items, span{start, min(i, s.end)})
			start = i + 1
		}
	}
	return items
}

// declarationStart goes back from one of a declaration's specifiers to its first.
func (ts tokens) declarationStart(i int) int {
	for ; i > 0; i-- {
		switch ts[i-1].text {
		case ";", "{", "}", "(", ":":
			return i
		case ")", "]":
			i = ts.partner(i-1) + 1
		}
	}
	return 0
}

func (ts tokens) in(s span) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for i := s.start; i < s.end && yield(i, ts[i].text); i++ {
		}
	}
}

func (ts tokens) contains(s span, texts map[string]bool) bool {
	for _, text := range ts.in(s) {
		if texts[text] {
			return true
		}
	}
	return false
}

func (ts tokens) all(s span, test func(string) bool) bool {
	for _, text := range ts.in(s) {
		if !test(text) {
			return false
		}
	}
	return true
}

// spell is a span as it has been rewritten, on one line.
func (ts tokens) spell(s span) string {
	var line strings.Builder
	for i := range ts.in(s) {
		if ts[i].lead != "" {
			line.WriteByte(' ')
		}
		line.WriteString(ts[i].out)
	}
	return line.String()
}

// join is a span as it was written.
func (ts tokens) join(s span, separator string) string {
	var texts []string
	for _, text := range ts.in(s) {
		texts = append(texts, text)
	}
	return strings.Join(texts, separator)
}

func (ts tokens) erase(s span) {
	for i := range ts.in(s) {
		ts.replace(i, "")
	}
}

// replace keeps the columns of what follows, if it can.
func (ts tokens) replace(i int, text string) {
	ts[i].out = text + strings.Repeat(" ", max(0, len(ts[i].text)-len(text)))
}

func (ts tokens) before(i int, text string) { ts[i].out = text + ts[i].out }
func (ts tokens) after(i int, text string)  { ts[i].out += text }

// wrap goes around statements, and around any #pragma before them.
func (ts tokens) wrap(s span, before, after string) {
	ts[s.start].lead = " " + before + ts[s.start].lead
	ts.after(s.end-1, after)
}

func (ts tokens) String() string {
	var text strings.Builder
	text.Grow(6 * len(ts))
	for i := range ts {
		text.WriteString(ts[i].lead)
		text.WriteString(ts[i].out)
	}
	return text.String()
}
