package run

import (
	"strings"

	"github.com/hiploader/hiploader/internal/text/lazy"
)

// leadingLine is a blank line, a comment or a plain #include. A backslash could join
// lines, and a lone carriage return end one, so nothing here holds either.
var leadingLine = lazy.Regexp(`^[ \t]*(?:(#[ \t]*include[ \t]*(?:<[-+./\w]+>|"[-+./\w]+"))|/\*(?:[^*\\]|\*+[^*/\\])*\*+/)?[ \t]*(?://[^\\\r\n]*)?\r?\n`)

// SplitIncludes takes out the #include lines that a source begins with, so that they
// can be precompiled. The rest keeps its line numbers.
func SplitIncludes(source string) (includes, rest string) {
	var taken, kept strings.Builder
	for source = strings.TrimPrefix(source, "\ufeff"); ; {
		match := leadingLine().FindStringSubmatch(source)
		switch {
		case match == nil:
			return taken.String(), kept.String() + source
		case match[1] == "":
			kept.WriteString(match[0])
		default:
			taken.WriteString(match[1] + "\n")
			kept.WriteString("\n")
		}
		source = source[len(match[0]):]
	}
}
