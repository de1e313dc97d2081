package rewrite

import (
	"strconv"
	"strings"
)

// Marker is a preprocessor's line marker, such as # 12 "file" 1 3.
type Marker struct {
	Line  int
	File  string // as a string literal
	Flags string // each after a space
}

// ParseMarker takes a line, with or without its end. A program has thousands, which a regular expression is too slow for.
func ParseMarker(line string) (m Marker, ok bool) {
	rest, ok := strings.CutPrefix(line, "#")
	if !ok {
		return m, false
	}
	number, rest, _ := strings.Cut(strings.TrimLeft(rest, " "), " ")
	end := strings.LastIndexByte(rest, '"') + 1
	if end < 2 || rest[0] != '"' {
		return m, false
	}
	n, err := strconv.Atoi(number)
	return Marker{Line: n, File: rest[:end], Flags: strings.TrimRight(rest[end:], "\r\n")}, err == nil
}

// IsSystem reports whether what follows is from a system header.
func (m Marker) IsSystem() bool { return strings.Contains(m.Flags, "3") }

// Unnested spells the marker without saying that it enters or leaves a file.
func (m Marker) Unnested() string {
	return "# " + strconv.Itoa(m.Line) + " " + m.File + strings.TrimPrefix(strings.TrimPrefix(m.Flags, " 1"), " 2") + "\n"
}
