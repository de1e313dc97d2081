package rewrite

import (
	"maps"
	"strconv"
	"strings"

	"github.com/hiploader/hiploader/internal/text/lazy"
)

// Fallbacks name the functions that are to be changed less than others.
type Fallbacks map[key]fallback

// key names a function or an initialiser by its first line.
type key struct {
	location
	nested bool // it is a lambda or a local class's function, which may share that line
}

type fallback uint8

const (
	// cautious takes no type for a scalar unless it is spelt as one.
	cautious fallback = iota + 1
	uncut
	// unchanged neither cuts a function nor touches its arithmetic. Its errors are the user's.
	unchanged
	// constant is for a nested function that is evaluated while compiling, which cannot then hold a Place.
	constant
)

// extent is the lines of a function.
type extent struct {
	key
	lastLine int32
}

func (ts tokens) extentFrom(first, last int) extent {
	return extent{key{location: ts[first].location()}, ts[last].line}
}

func (ts tokens) extentOf(f function) extent { return ts.extentFrom(f.params.start-1, f.body.end) }

func (ts tokens) keyOf(f function) key { return ts.extentOf(f).key }

// assume notes that an error in those lines may be ours.
func (s *source) assume(lines extent) { s.result.assuming = append(s.result.assuming, lines) }

var aboutConstants = lazy.Regexp(`non-\W*constexpr|non-literal`)

var diagnostic = lazy.Regexp(`(?m)^(.+?):(\d+):(?:\d+:)? +(.*)$`)

// withoutWarnings matches diagnostic in a log, but for warnings and the lines that explain them.
func withoutWarnings(log string) (matches [][]string) {
	var context [][]string // g++ puts "required from here" before what it explains
	inWarning := false
	for _, match := range diagnostic().FindAllStringSubmatch(log, -1) {
		kind, _, _ := strings.Cut(match[3], ":")
		switch context = append(context, match); {
		case kind == "warning", strings.HasSuffix(kind, "error"):
			inWarning = kind == "warning"
		case kind != "note":
			continue
		}
		if !inWarning {
			matches = append(matches, context...)
		}
		context = nil
	}
	return append(matches, context...)
}

// Retreat adds to earlier the functions that a compiler's errors lie in, and reports
// whether there are any: the source may compile with those fallbacks.
func (r Result) Retreat(earlier Fallbacks, log string) (next Fallbacks, changed bool) {
	messages := map[key]string{}
	for _, match := range withoutWarnings(log) {
		file, message := match[1], match[3]
		line, _ := strconv.Atoi(match[2])
		for _, f := range r.assuming {
			name, err := strconv.Unquote(f.file)
			if (err != nil || name == file) && int(f.line) <= line && line <= int(f.lastLine) {
				messages[f.key] += message
			}
		}
	}
	next = Fallbacks{}
	maps.Copy(next, earlier)
	for f := range messages {
		if f.nested && aboutConstants().MatchString(log) {
			next[f] = constant
		}
	}
	if !maps.Equal(next, earlier) { // the function around it may then compile as it is
		return next, true
	}
	for f, message := range messages {
		switch {
		case f.nested:
		case strings.Contains(message, keepMessage):
			next[f] = uncut
		case strings.Contains(message, checkMessage):
			next[f] = min(next[f]+1, uncut)
		default:
			next[f] = unchanged
		}
	}
	if maps.Equal(next, earlier) {
		return next, false
	}
	// The nested functions may have been blamed for these errors. Those that are constant will show it again.
	maps.DeleteFunc(next, func(f key, _ fallback) bool { return f.nested })
	return next, true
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
