package rewrite

import "slices"

type statementKind uint8

const (
	simple statementKind = iota // an expression or a declaration
	compound
	conditional
	loop
	selection // a switch
	labelled
	jump // break, continue, return or goto
)

type statement struct {
	span
	kind     statementKind
	header   span // inside the parentheses of an if, a loop or a switch
	children []statement
}

var jumpWords = set("break continue return goto")

// content is a simple statement without its semicolon.
func (s statement) content() span { return span{s.start, s.end - 1} }

// statements parses what a pair of braces holds. Of broken code it makes something harmless.
func (ts tokens) statements(body span) (all []statement) {
	for i := body.start; i < body.end; i = all[len(all)-1].end {
		all = append(all, ts.statement(i, body.end))
	}
	return all
}

func (ts tokens) statement(start, limit int) statement {
	s := statement{span: span{start, start + 1}}
	if start >= limit {
		return statement{span: span{limit, limit}}
	}
	header := func() {
		if open := ts.find(s.end, "(", ";"); ts.at(open) == "(" {
			s.header, s.end = ts.inside(open), ts.next(open)
		}
	}
	child := func() {
		s.children = append(s.children, ts.statement(s.end, limit))
		s.end = s.children[len(s.children)-1].end
	}
	switch first := ts.at(start); {
	case first == "{":
		s.kind, s.end, s.children = compound, ts.next(start), ts.statements(ts.inside(start))
	case first == "if":
		s.kind = conditional
		header()
		if child(); ts.at(s.end) == "else" {
			s.end++
			child()
		}
	case first == "for", first == "while", first == "switch":
		if s.kind = loop; first == "switch" {
			s.kind = selection
		}
		header()
		child()
	case first == "do":
		s.kind = loop
		child()
		header()
		s.end++
	case first == "case", ts.isWord(start) && ts.at(start+1) == ":":
		s.kind, s.end = labelled, ts.find(start, ":")+1
		child()
	case first == "[" && ts.at(start+1) == "[": // an attribute, which is as good as a label here
		s.kind, s.end = labelled, ts.next(start)
		child()
	default:
		if jumpWords[first] {
			s.kind = jump
		}
		s.end = ts.find(start, ";") + 1
	}
	s.end = min(s.end, limit)
	return s
}

// any reports whether s or a statement within it passes the test.
func (s statement) any(test func(statement) bool) bool {
	return test(s) || slices.ContainsFunc(s.children, func(child statement) bool { return child.any(test) })
}

// forParts is false for a loop over a range.
func (ts tokens) forParts(header span) (start, condition, step span, ok bool) {
	first := ts.find(header.start, ";")
	second := ts.find(first+1, ";")
	return span{header.start, first}, span{first + 1, second}, span{second + 1, header.end}, first < header.end && second < header.end
}

var controlWords = set("if for while do switch")

// nestedBodies are those of the lambdas, local classes' functions and statement expressions in some statements.
func (ts tokens) nestedBodies(statements []statement) (bodies []span) {
	statement{kind: compound, children: statements}.any(func(s statement) bool {
		if s.kind == simple || s.kind == jump {
			s.header = s.span
		}
		bodies = append(bodies, ts.bodiesIn(s.header)...)
		return false
	})
	return bodies
}

// bodiesIn is nestedBodies for an expression or a declaration.
func (ts tokens) bodiesIn(s span) (bodies []span) {
	for i := s.start; i < s.end; i++ {
		if ts.at(i) == "{" && ts.holdsStatements(i) && !ts.opensClass(i) {
			bodies = append(append(bodies, ts.inside(i)), ts.nestedBodies(ts.statements(ts.inside(i)))...)
			i = ts.partner(i)
		}
	}
	return bodies
}

// holdsStatements tells a body from a list of values.
func (ts tokens) holdsStatements(brace int) bool {
	for ts.at(brace+1) == "{" && ts.at(ts.next(brace+1)) != "," {
		if brace++; ts.next(brace) != ts.partner(brace-1) {
			return true // something follows a block
		}
	}
	return controlWords[ts.at(brace+1)] || ts.find(brace+1, ";") < ts.partner(brace)
}

func (ts tokens) opensClass(brace int) bool {
	for i := brace - 1; i >= 0 && !ts.opens(i) && ts.at(i) != ";" && ts.at(i) != "}" && ts.at(i) != "="; i-- {
		if typeKeys[ts.at(i)] && ts.at(i) != "typename" {
			return true
		}
		if ts.closes(i) {
			i = ts.partner(i)
		}
	}
	return false
}

// leavesLoop reports whether s holds a jump, of those given, out of a loop around it.
func (ts tokens) leavesLoop(s statement, jumps ...string) bool {
	switch s.kind {
	case jump:
		return slices.Contains(jumps, ts.at(s.start))
	case loop:
		return false
	case selection:
		jumps = []string{"continue"}
	}
	return slices.ContainsFunc(s.children, func(child statement) bool { return ts.leavesLoop(child, jumps...) })
}

// declaration is one of local variables.
type declaration struct {
	specifiers  span
	declarators []declarator
}

type declarator struct {
	span
	name        int
	initialiser span // from its =, ( or {
	pointer     bool
}

var declarationWords = union(builtinTypes, typeQualifiers, typeKeys, typeOfWords, annotations, set("register __extension__"))

// declaration tells `T* x = 1` from an expression by its shape. If it is sure
// that s is a declaration but cannot read it, there are no declarators.
func (ts tokens) declaration(s span) (d declaration, ok bool) {
	i, typed := s.start, false
	for ; i < s.end; i = ts.nextInType(i) {
		text := ts.at(i)
		continuesName := text == "::" || ts.at(i-1) == "::" || ts.at(i-1) == "template" || text == "<" && ts.nextInType(i) > i+1
		if !declarationWords[text] && !continuesName && (typed || !ts.isName(i)) {
			break
		}
		typed = typed || ts.isName(i) || builtinTypes[text] || typeOfWords[text]
	}
	d.specifiers = span{s.start, i}
	sure := declarationWords[ts.at(s.start)] || ts.at(i) == "(" && ts.at(i+1) == "*" && ts.opens(ts.next(i))
	for _, item := range ts.list(span{i, s.end}) {
		one, ok := ts.declarator(item)
		if !ok || !typed {
			return declaration{}, sure || len(d.declarators) > 0
		}
		d.declarators = append(d.declarators, one)
	}
	return d, sure || len(d.declarators) > 0
}

func (ts tokens) declarator(item span) (d declarator, ok bool) {
	d.span, d.name = item, item.start
	for ; d.name < item.end && !ts.isName(d.name); d.name++ {
		switch text := ts.at(d.name); {
		case text == "*":
			d.pointer = true
		case text != "&" && text != "&&" && !typeQualifiers[text]:
			return d, false
		}
	}
	end := d.name + 1
	for ts.at(end) == "[" || annotations[ts.at(end)] {
		end = ts.nextInType(end)
	}
	d.initialiser = span{end, item.end}
	return d, d.name < item.end && (d.initialiser.empty() || ts.at(end) == "=" || ts.at(end) == "(" || ts.at(end) == "{")
}
