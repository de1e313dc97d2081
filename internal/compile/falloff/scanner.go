package falloff

import (
	"slices"
	"strconv"
	"strings"
)

// scanner splits C and C++ source, preprocessed or not, into tokens.
type scanner struct {
	source   string
	position      // of the end of the last token
	system   bool // it is in a system header
	words    []string
}

type position struct {
	offset, line int
	file         string // as a string literal
}

func isWord(c byte) bool {
	return c == '_' || c == '$' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

// next returns a word, a literal, one other character, or "" at the end. A whole
// directive is one token, of which only the name is returned, as in "#ifdef".
func (s *scanner) next() string {
	for {
		switch token := s.scan(); {
		case token == "#":
			return s.directive()
		case token != " " && token != "\n":
			return token
		}
	}
}

// directive follows #line, and the line markers of a preprocessor: # 12 "file" 3.
func (s *scanner) directive() string {
	s.words = s.words[:0]
	for word := s.scan(); word != "\n" && word != ""; word = s.scan() {
		if word != " " && (word != "line" || len(s.words) > 0) {
			s.words = append(s.words, word)
		}
	}
	if len(s.words) == 0 || s.words[0][0] < '0' || s.words[0][0] > '9' {
		return "#" + strings.Join(s.words[:min(len(s.words), 1)], "")
	}
	s.line, _ = strconv.Atoi(s.words[0]) // else the compiler refuses it
	if len(s.words) > 1 && s.words[1][0] == '"' {
		s.file, s.system = s.words[1], slices.Contains(s.words[2:], "3")
	}
	return "#line"
}

// scan also returns line ends, and " " for a comment or any other space.
func (s *scanner) scan() string {
	rest := s.source[s.offset:]
	size, space := 1, true
	switch {
	case rest == "":
		return ""
	case strings.HasPrefix(rest, "//"):
		size = endOfLiteral(rest, '\n')
	case strings.HasPrefix(rest, "/*"):
		size = past(rest, 2, "*/")
	case rest[0] == '\\': // it joins two lines
		size = past(rest, 1, "\n")
	case rest[0] == '"' || rest[0] == '\'':
		size, space = endOfLiteral(rest, rest[0]), false
	case isWord(rest[0]):
		size, space = endOfWord(rest), false
	default:
		space = rest[0] <= ' ' && rest[0] != '\n'
	}
	s.offset += size
	s.line += strings.Count(rest[:size], "\n")
	if space {
		return " "
	}
	return rest[:size]
}

// endOfWord takes in a number's digit separators, and a raw string after its prefix.
func endOfWord(text string) (size int) {
	for size < len(text) && (isWord(text[size]) || text[size] == '\'' && '0' <= text[0] && text[0] <= '9') {
		size++
	}
	if text[size-1] == 'R' && size <= len("u8R") && strings.HasPrefix(text[size:], `"`) {
		delimiter, _, _ := strings.Cut(text[size+1:], "(")
		return past(text, size, ")"+delimiter+`"`)
	}
	return size
}

// endOfLiteral stops after the closing quote, or before a line end that is not escaped.
func endOfLiteral(text string, quote byte) int {
	for i := 1; i < len(text); i++ {
		switch {
		case strings.HasPrefix(text[i:], "\\\r\n"):
			i += 2
		case text[i] == '\\' && (quote != '\n' || strings.HasPrefix(text[i:], "\\\n")):
			i++
		case text[i] == '\n':
			return i
		case text[i] == quote:
			return i + 1
		}
	}
	return len(text)
}

// past returns where the first end after start stops, or the length of the text.
func past(text string, start int, end string) int {
	if at := strings.Index(text[start:], end); at >= 0 {
		return start + at + len(end)
	}
	return len(text)
}
