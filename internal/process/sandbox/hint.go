package sandbox

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A record of the refusal log is one of these, a path, and a NUL.
const (
	refusedRead    = 'r'
	refusedDenied  = 'd' // of a file in Policy.Deny
	refusedWrite   = 'w'
	refusedEntry   = 'e' // to make, remove or rename: it is the folder that changes
	refusedNetwork = 'n'
	refusedSignal  = 's'
	refusedUnseen  = 'u' // to change a file whose path the broker could not read
)

// maxHints keeps the message to a line. The last refusals are the likeliest cause.
const maxHints = 3

func (b *broker) logRefusal(kind byte, path string) {
	// Drivers try these of their own accord, and do without. So does clang, which lists /opt in search of ROCm.
	if within(path, []string{"/proc", "/dev/char"}) || kind == refusedRead && path == "/opt" {
		return
	}
	_, _ = fmt.Fprintf(b.log, "%c%s\x00", kind, path) // a full log drops the record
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
	switch path := record[1:]; record[0] {
	case refusedRead:
		return "a read (allow it with --allow-read " + shellWord(path) + ")"
	case refusedDenied:
		return "the file " + shellWord(path) + " (the code under test may not see what it is checked against)"
	case refusedWrite:
		return "a write (allow it with --allow-write " + shellWord(path) + ")"
	case refusedEntry:
		return "a write of " + shellWord(filepath.Base(path)) + " (allow it with --allow-write " + shellWord(filepath.Dir(path)) + ")"
	case refusedNetwork:
		return "a socket (allow it with --allow-net)"
	case refusedUnseen:
		return "a change of a file's mode or times, which it cannot check where reading another process's memory is forbidden (only --no-sandbox allows it)"
	case refusedSignal:
		return "a signal to another process (only --no-sandbox allows it)"
	}
	return ""
}

// shellWord quotes a path so that a shell, and a terminal, take it as text.
func shellWord(path string) string {
	quoted, _ := syntax.Quote(path, syntax.LangBash) // fails only for a NUL, which no path holds
	return quoted
}
