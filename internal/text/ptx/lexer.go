package ptx

import (
	"fmt"
	"strconv"
	"strings"
)

// lexer splits PTX into tokens: names, numbers, strings, words that begin with a dot, and single signs.
type lexer struct {
	text  string
	token string // empty at the end, and after an error
	// start is the offset of token, and end is the offset just after the token before it.
	start, end int
	err        error
}

func newLexer(text string, from int) *lexer {
	l := &lexer{text: text, start: from}
	l.next()
	return l
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func inWord(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || isDigit(c) || c == '_' || c == '$' || c >= 0x80
}

// IsName reports whether a token names a register, a variable, a label or a function.
func IsName(token string) bool {
	return token != "" && !isDigit(token[0]) && (inWord(token[0]) || token[0] == '%' && len(token) > 1)
}

func isDotted(token string) bool { return len(token) > 1 && token[0] == '.' }

// next returns the current token and moves on.
func (l *lexer) next() string {
	token := l.token
	if l.err != nil {
		return ""
	}
	l.end = l.start + len(token)
	l.start = skipSpace(l.text, l.end)
	l.token = l.text[l.start:][:tokenLength(l.text[l.start:])]
	return token
}

// skipSpace also skips comments, and the line markers of a preprocessor.
func skipSpace(text string, at int) int {
	for at < len(text) {
		rest, opening, closing := text[at:], 1, "\n"
		switch {
		case rest[0] <= ' ':
			at++
			continue
		case strings.HasPrefix(rest, "/*"):
			opening, closing = 2, "*/"
		case rest[0] != '#' && !strings.HasPrefix(rest, "//"):
			return at
		}
		_, after, _ := strings.Cut(rest[opening:], closing)
		at = len(text) - len(after)
	}
	return at
}

func tokenLength(text string) int {
	if text == "" {
		return 0
	}
	first, n := text[0], 1
	switch {
	case first == '"':
		for n < len(text) && text[n] != '"' && text[n] != '\n' {
			if text[n] == '\\' {
				n++
			}
			n++
		}
		return min(n+1, len(text))
	case !inWord(first) && first != '.' && first != '%':
		return 1
	}
	for n < len(text) {
		switch {
		case inWord(text[n]), isDigit(first) && text[n] == '.':
			n++
		case first == '.' && strings.HasPrefix(text[n:], "::"):
			n += 2
		default:
			return n
		}
	}
	return n
}

// since is the text from an offset to the end of the last token that was read.
func (l *lexer) since(start int) string { return l.text[start:max(start, l.end)] }

func (l *lexer) accept(token string) bool { return l.token == token && l.next() != "" }

func (l *lexer) fail(expected string) {
	if l.err == nil {
		l.err = fmt.Errorf("PTX line %d: expected %s; it is truncated or corrupt", 1+strings.Count(l.text[:l.start], "\n"), expected)
	}
	l.token = ""
}

func (l *lexer) expect(token string) {
	if !l.accept(token) {
		l.fail(token)
	}
}

func (l *lexer) name() string {
	if !IsName(l.token) {
		l.fail("a name")
	}
	return l.next()
}

func (l *lexer) number() int {
	n, ok := integer(l.token)
	if !ok || n < 0 || n >= 1<<40 {
		l.fail("a number")
		return 0
	}
	l.next()
	return int(n)
}

func integer(token string) (int64, bool) {
	if token == "" || !isDigit(token[0]) {
		return 0, false
	}
	n, err := strconv.ParseUint(strings.TrimSuffix(token, "U"), 0, 64)
	return int64(n), err == nil
}

// until reads up to one of the signs in stops, outside any brackets. It calls visit, if any, with each token.
func (l *lexer) until(stops string, visit func(token string)) string {
	start := l.start
	for depth := 0; depth > 0 || len(l.token) != 1 || !strings.Contains(stops, l.token); {
		switch l.token {
		case "":
			l.fail(stops[:1])
			return ""
		case "(", "[", "{":
			depth++
		case ")", "]", "}":
			if depth--; depth < 0 {
				l.fail(stops[:1])
			}
		}
		if token := l.next(); visit != nil {
			visit(token)
		}
	}
	return l.since(start)
}
