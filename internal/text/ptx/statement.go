package ptx

import (
	"slices"
	"strings"
)

// Statement is one part of a function's body.
type Statement struct {
	Kind Kind
	Text string

	// Guard is the predicate of an instruction, as "%p1" or "!%p1", or is empty.
	Guard string
	// Opcode and Modifiers are "ld", and "global" and "f32", for ld.global.f32. A label's name is its Opcode.
	Opcode    string
	Modifiers []string
	Operands  []Operand

	Variables []Variable // of a declaration
	// At is where the instructions after a location come from. If that was inlined, Caller is the call.
	At, Caller Position
}

// Kind classifies statements.
type Kind int

// The kinds.
const (
	Instruction Kind = iota
	Label
	Declaration
	Location // .loc
	Open     // {
	Close    // }
	Directive
)

// Position is a place in the source. File is a key of [Module.Files].
type Position struct{ File, Line, Column int }

// Body parses the statements between a defined function's outer braces.
func (f *Function) Body() ([]Statement, error) { return newLexer(f.text, f.body).statements() }

// ParseStatements parses a part of a function's body.
func ParseStatements(text string) ([]Statement, error) { return newLexer(text+"\n}", 0).statements() }

func (l *lexer) statements() (body []Statement, err error) {
	for depth := 0; l.err == nil && (depth > 0 || l.token != "}"); {
		start := l.start
		s := l.statement()
		s.Text = l.since(start)
		switch s.Kind {
		case Open:
			depth++
		case Close:
			depth--
		}
		body = append(body, s)
	}
	return body, l.err
}

func (l *lexer) statement() (s Statement) {
	extern := l.accept(".extern")
	switch {
	case l.accept("{"):
		s.Kind = Open
	case l.accept("}"):
		s.Kind = Close
	case l.accept(".loc"):
		s.Kind = Location
		s.At, s.Caller = l.location()
	case l.accept(".file"):
		s.Kind = Directive
		l.file()
	case slices.Contains(spaces, l.token):
		s.Kind, s.Variables = Declaration, l.declaration(extern)
	case isDotted(l.token) || l.token == ";":
		s.Kind = Directive
		l.until(";", nil)
		l.expect(";")
	default:
		l.instruction(&s)
	}
	return s
}

func (l *lexer) instruction(s *Statement) {
	if l.accept("@") {
		if l.accept("!") {
			s.Guard = "!"
		}
		s.Guard += l.name()
	}
	if s.Opcode = l.name(); s.Guard == "" && l.accept(":") {
		s.Kind = Label
		return
	}
	for isDotted(l.token) {
		s.Modifiers = append(s.Modifiers, l.next()[1:])
	}
	for more := l.token != ";"; more; more = l.accept(",") {
		s.Operands = append(s.Operands, Operand(l.until(";,", nil)))
	}
	l.expect(";")
}

func (l *lexer) location() (at, caller Position) {
	position := func() Position { return Position{l.number(), l.number(), l.number()} }
	for at = position(); l.accept(","); {
		if l.next() == "inlined_at" {
			caller = position()
		} else if l.next(); l.accept("+") { // the label of the function's name
			l.number()
		}
	}
	return at, caller
}

// Has reports whether an instruction has any of these modifiers.
func (s *Statement) Has(modifiers ...string) bool {
	return slices.ContainsFunc(s.Modifiers, func(m string) bool { return slices.Contains(modifiers, m) })
}

// Operand returns an operand by its index, or the empty one.
func (s *Statement) Operand(i int) Operand {
	if i >= len(s.Operands) {
		return ""
	}
	return s.Operands[i]
}

// Mnemonic is the opcode with its modifiers: "ld.global.f32".
func (s *Statement) Mnemonic() string {
	return strings.Join(append([]string{s.Opcode}, s.Modifiers...), ".")
}

// Format writes an instruction from its parts, which may have been changed.
func (s *Statement) Format() string {
	text, separator := s.Mnemonic(), " "
	if s.Guard != "" {
		text = "@" + s.Guard + " " + text
	}
	for _, operand := range s.Operands {
		text, separator = text+separator+string(operand), ", "
	}
	return text + ";"
}
