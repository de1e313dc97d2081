package crash

import (
	"strings"

	"github.com/hiploader/hiploader/internal/text/lazy"
)

// goDumpStart matches the start of a dump, or as much of one as can end a piece of output.
var goDumpStart = lazy.Regexp(`SIG(?:SEGV: segmentation violation|BUS: bus error|FPE: floating-point exception|ILL: illegal instruction|` +
	`ABRT: abort|TRAP: trace trap|SYS: bad system call|QUIT: quit)(?:(\nPC=)|\n?\z)`)

// GoDumpFilter is [WithoutGoDumps] for output that comes in pieces, each made of whole writes.
type GoDumpFilter struct {
	held   string // may be the start or the end of a dump
	inDump bool
}

// Next returns what can be shown once text has come.
func (f *GoDumpFilter) Next(text string) (shown string) {
	const longestEnd = 64
	for text, f.held = f.held+text, ""; ; f.inDump = true {
		if f.inDump {
			end := goDumpEnd().FindStringIndex(text)
			if end == nil {
				f.held = text[max(0, len(text)-longestEnd):]
				return shown
			}
			text, f.inDump = text[end[1]:], false
		}
		var start []int
		if strings.Contains(text, "SIG") { // far quicker than the pattern
			start = goDumpStart().FindStringSubmatchIndex(text)
		}
		if start == nil {
			return shown + text
		}
		shown, text = shown+text[:start[0]], text[start[0]:]
		if start[2] < 0 {
			f.held = text
			return shown
		}
	}
}
