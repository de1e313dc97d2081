package ptx

import "strings"

// Operand is the text of an instruction's operand, or of an initialiser.
type Operand string

func (o Operand) tokens(yield func(string) bool) {
	for l := newLexer(string(o), 0); l.token != "" && yield(l.token); {
		l.next()
	}
}

// Names yields the registers, variables, labels and functions that it mentions. That of %tid.x is %tid.
func (o Operand) Names(yield func(string) bool) {
	for token := range o.tokens {
		if IsName(token) && !yield(token) {
			return
		}
	}
}

// Rename replaces each name by what rename returns for it.
func (o Operand) Rename(rename func(name string) string) Operand {
	var text strings.Builder
	for l := newLexer(string(o), 0); l.token != ""; l.next() {
		text.WriteString(l.text[l.end:l.start])
		if IsName(l.token) {
			text.WriteString(rename(l.token))
		} else {
			text.WriteString(l.token)
		}
	}
	return Operand(text.String())
}

// Sum reads a name, an integer, or a name plus or minus an integer. It fails for anything else.
func (o Operand) Sum() (name string, offset int64, ok bool) {
	l := newLexer(string(o), 0)
	if IsName(l.token) {
		if name = l.next(); l.token == "" {
			return name, 0, true
		}
		if !l.accept("+") && l.token != "-" {
			return "", 0, false
		}
	}
	negative := l.accept("-")
	if offset, ok = integer(l.next()); negative {
		offset = -offset
	}
	return name, offset, ok && l.token == ""
}

// IsAddress reports whether it is in square brackets.
func (o Operand) IsAddress() bool { return strings.HasPrefix(string(o), "[") }

// Address is [Operand.Sum] of what is in square brackets.
func (o Operand) Address() (base string, offset int64, ok bool) {
	if !o.IsAddress() || !strings.HasSuffix(string(o), "]") {
		return "", 0, false
	}
	return o[1 : len(o)-1].Sum()
}
