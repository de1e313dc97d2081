package sandbox

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A record of the refusal log is one of these, a path, and a NUL.
const (
	refusedRead    = 'r'
	refusedWrite   = 'w'
	refusedNetwork = 'n'
	refusedSignal  = 's'
)

// maxHints keeps the message to a line. The last refusals are the likeliest cause.
const maxHints = 3

func (w *watcher) note(kind byte, path string) {
	// Drivers try these of their own accord, and do without.
	if within(path, []string{"/proc", "/dev/char"}) {
		return
	}
	_, _ = fmt.Fprintf(w.log, "%c%s\x00", kind, path) // a full log drops the record
}

// Hint says what a log of refusals holds and which flags would allow it. It is
// empty if nothing was refused.
func Hint(log string) string {
	var hints []string
	for _, record := range slices.Backward(strings.Split(log, "\x00")) {
		if hint := explain(record); hint != "" && !slices.Contains(hints, hint) && len(hints) < maxHints {
			hints = append(hints, hint)
		}
	}
	if len(hints) == 0 {
		return ""
	}
	slices.Reverse(hints)
	return "the sandbox refused " + strings.Join(hints, ", and ")
}

func explain(record string) string {
	if record == "" {
		return ""
	}
	path := record[1:]
	if quoted := strconv.Quote(path); quoted != `"`+path+`"` || strings.Contains(path, " ") {
		path = quoted
	}
	switch record[0] {
	case refusedRead:
		return "a read (allow it with --allow-read " + path + ")"
	case refusedWrite:
		return "a write (allow it with --allow-write " + path + ")"
	case refusedNetwork:
		return "a socket (allow it with --allow-net)"
	case refusedSignal:
		return "a signal to another process (only --no-sandbox allows it)"
	}
	return ""
}
