package rewrite

import (
	"strings"

	"github.com/hiploader/hiploader/internal/text/lazy"
)

type tokenKind uint8

const (
	punctuation tokenKind = iota
	word                  // an identifier or a keyword
	literal
)

// token is one of the preprocessed source. A rewrite changes only out, and adds
// no newline, so that the compiler's messages keep the user's lines.
type token struct {
	lead string // the white space and directives before it
	text string
	out  string

	kind    tokenKind
	system  bool  // it is from a system header, as ours are
	partner int32 // of a bracket
	parent  int32 // the bracket that it is in, or -1
	line    int32
	file    string
}

// inLibrary reports whether the token is from our own device library.
func (t token) inLibrary() bool {
	return t.system && (strings.HasPrefix(t.file, `"hiploader/`) || strings.HasPrefix(t.file, `"hip/`))
}

var (
	// g++ does not know these hints, and clang++ would need their macros expanded.
	unrollPragma = lazy.Regexp(`^#\s*pragma\s+(no)?unroll\b`)

	operators = []string{
		"<<=", ">>=", "...", "->*", "<=>", "::", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||",
		"+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=",
	}
	rawPrefixes = set("R u8R uR UR LR")
)

type lexer struct {
	rest   string
	file   string
	line   int32
	system bool
}

// lex ends its result with an empty token, which leads with what follows the last one.
func lex(text string) []token {
	l := lexer{rest: text, line: 1}
	tokens := make([]token, 0, len(text)/5+1)
	for {
		t := token{lead: l.lead()}
		t.file, t.line, t.system = l.file, l.line, l.system
		if l.rest == "" {
			return append(tokens, t)
		}
		var length int
		t.kind, length = measure(l.rest)
		t.text, l.rest = l.rest[:length], l.rest[length:]
		t.out = t.text
		if t.kind == literal {
			l.line += int32(strings.Count(t.text, "\n"))
		}
		tokens = append(tokens, t)
	}
}

func (l *lexer) lead() string {
	kept, n := "", 0
	for n < len(l.rest) {
		switch c := l.rest[n]; {
		case c == '\n':
			l.line++
			n++
		case c == '#':
			directive, _, _ := strings.Cut(l.rest[n:], "\n")
			marker, isMarker := ParseMarker(directive)
			if isMarker {
				l.line, l.file, l.system = int32(marker.Line-1), marker.File, marker.IsSystem()
			}
			if !isMarker && unrollPragma().MatchString(directive) {
				kept, l.rest, n = kept+l.rest[:n], l.rest[n+len(directive):], 0
			} else {
				n += len(directive)
			}
		case c <= ' ':
			n++
		default:
			kept, l.rest = kept+l.rest[:n], l.rest[n:]
			return kept
		}
	}
	kept, l.rest = kept+l.rest, ""
	return kept
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c == '$' || c == '\\' || c >= 0x80 || isDigit(c)
}

// measure finds the token that s begins with.
func measure(s string) (tokenKind, int) {
	switch c := s[0]; {
	case isDigit(c), c == '.' && len(s) > 1 && isDigit(s[1]):
		return literal, measureNumber(s)
	case c == '"', c == '\'':
		return literal, measureQuoted(s)
	case isWordByte(c):
		n := 1
		for n < len(s) && isWordByte(s[n]) {
			n++
		}
		if n < len(s) && s[n] == '"' && rawPrefixes[s[:n]] {
			delimiter, _, _ := strings.Cut(s[n+1:], "(")
			closing := ")" + delimiter + `"`
			if end := strings.Index(s[n:], closing); end >= 0 {
				return literal, n + end + len(closing)
			}
		}
		return word, n
	}
	for _, operator := range operators {
		if operator[0] == s[0] && strings.HasPrefix(s, operator) {
			return punctuation, len(operator)
		}
	}
	return punctuation, 1
}

func measureNumber(s string) int {
	for n := 1; n < len(s); n++ {
		c := s[n]
		exponentSign := (c == '+' || c == '-') && strings.ContainsRune("eEpP", rune(s[n-1]))
		separator := c == '\'' && n+1 < len(s) && isWordByte(s[n+1])
		if !isWordByte(c) && c != '.' && !exponentSign && !separator {
			return n
		}
	}
	return len(s)
}

func measureQuoted(s string) int {
	for n := 1; n < len(s); n++ {
		switch s[n] {
		case '\\':
			n++
		case '\n':
			return n
		case s[0]:
			return n + 1
		}
	}
	return len(s)
}

func set(words string) map[string]bool {
	members := map[string]bool{}
	for _, word := range strings.Fields(words) {
		members[word] = true
	}
	return members
}
