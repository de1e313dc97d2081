package rewrite

import (
	"maps"
	"strconv"
	"strings"

	"github.com/hiploader/hiploader/internal/text/lazy"
)

// Fallbacks name the functions that are to be changed less than others.
type Fallbacks map[location]fallback

type fallback uint8

const (
	// cautious takes no type for a scalar unless it is spelt as one.
	cautious fallback = iota + 1
	uncut
	// unchanged neither cuts a function nor touches its arithmetic. Its errors are the user's.
	unchanged
)

// extent is the lines of a function.
type extent struct {
	location
	lastLine int32
}

func (ts tokens) keyOf(f function) location { return ts[f.params.start-1].location() }

// assume notes that an error in f may be ours.
func (s *source) assume(f function) {
	s.result.assuming = append(s.result.assuming, extent{s.keyOf(f), s.tokens[f.body.end].line})
}

var diagnostic = lazy.Regexp(`(?m)^(.+?):(\d+):(?:\d+:)? +(.*)$`)

// Retreat adds to earlier the functions that a compiler's errors lie in, and reports
// whether there are any: the source may compile with those fallbacks.
func (r Result) Retreat(earlier Fallbacks, log string) (next Fallbacks, changed bool) {
	messages := map[location]string{}
	for _, match := range diagnostic().FindAllStringSubmatch(log, -1) {
		file, message := match[1], match[3]
		line, _ := strconv.Atoi(match[2])
		for _, f := range r.assuming {
			name, err := strconv.Unquote(f.file)
			if (err != nil || name == file) && int(f.line) <= line && line <= int(f.lastLine) && !strings.HasPrefix(message, "warning") {
				messages[f.location] += message
			}
		}
	}
	next = Fallbacks{}
	maps.Copy(next, earlier)
	for f, message := range messages {
		switch {
		case strings.Contains(message, keepMessage):
			next[f] = uncut
		case strings.Contains(message, checkMessage):
			next[f] = min(next[f]+1, uncut)
		default:
			next[f] = unchanged
		}
	}
	return next, !maps.Equal(next, earlier)
}

// Assumed reports whether a line of a compiler's log is about an assumption of the rewrite's, and not about the user's code.
func Assumed(message string) bool {
	return strings.Contains(message, checkMessage) || strings.Contains(message, keepMessage)
}

// LeavesShifts reports whether some function's shifts are left as the processor does them.
func (f Fallbacks) LeavesShifts() bool {
	for _, level := range f {
		if level == unchanged {
			return true
		}
	}
	return false
}
