package crash

import (
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/text/lazy"
)

// goFatalStatus is the exit status of a Go program that panics or gives up on a signal.
const goFatalStatus = 2

var (
	goSignalDump = lazy.Regexp(`(SIG[A-Z]+): [^\n]*\nPC=0x[0-9a-f]+ m=\d+ sigcode=(\d+)(?: addr=0x([0-9a-f]+))?`)
	goDumpEnd    = lazy.Regexp(`\n(gs|fault) +0x[0-9a-f]+\n`) // the last register
	goFatalError = lazy.Regexp(`(?m)(?:^runtime: .*\n)*^(panic|fatal error): (.*)`)
)

// WithoutGoDumps removes what the Go runtime prints about a signal in native
// code, as it also does in a forked child.
func WithoutGoDumps(output string) string {
	var kept strings.Builder
	for strings.Contains(output, "\nPC=0x") { // far quicker than the pattern
		start := goSignalDump().FindStringIndex(output)
		if start == nil {
			break
		}
		kept.WriteString(output[:start[0]])
		output = output[start[1]:]
		end := goDumpEnd().FindStringIndex(output)
		if end == nil {
			return kept.String()
		}
		output = output[end[1]:]
	}
	return kept.String() + output
}

// dumpedSignal returns the signal that the Go runtime last reported, if any.
func dumpedSignal(output string) *Signal {
	dumps := goSignalDump().FindAllStringSubmatch(output, -1)
	if dumps == nil {
		return nil
	}
	dump := dumps[len(dumps)-1]
	code, _ := strconv.ParseUint(dump[2], 10, 64)
	address, _ := strconv.ParseUint(dump[3], 16, 64)
	return &Signal{Number: unix.SignalNum(dump[1]), Code: int32(code), Address: address}
}

// goFailure finds a panic or a fatal error of the Go runtime.
func goFailure(output string) (before, message string) {
	at := goFatalError().FindStringSubmatchIndex(output)
	if at == nil {
		return output, ""
	}
	return output[:at[0]], strings.TrimSpace(output[at[2]:at[1]])
}
