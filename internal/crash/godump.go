package crash

import (
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// goFatalStatus is the exit status of a Go program that panics or gives up on a signal.
const goFatalStatus = 2

var (
	goSignalDump = regexp.MustCompile(`(SIG[A-Z]+): [^\n]*\nPC=0x[0-9a-f]+ m=\d+ sigcode=(\d+)(?: addr=0x([0-9a-f]+))?`)
	goFatalError = regexp.MustCompile(`(?m)(?:^runtime: .*\n)*^(panic|fatal error): (.*)`)
)

// cutGoDump removes what the Go runtime prints about a signal in native code,
// and returns the signal that it names.
func cutGoDump(output string) (string, *Signal) {
	at := goSignalDump.FindStringIndex(output)
	if at == nil {
		return output, nil
	}
	dump := goSignalDump.FindStringSubmatch(output[at[0]:])
	code, _ := strconv.ParseUint(dump[2], 10, 64)
	address, _ := strconv.ParseUint(dump[3], 16, 64)
	return output[:at[0]], &Signal{Number: unix.SignalNum(dump[1]), Code: int32(code), Address: address}
}

// goFailure finds a panic or a fatal error of the Go runtime.
func goFailure(output string) (before, message string, found bool) {
	at := goFatalError.FindStringSubmatchIndex(output)
	if at == nil {
		return output, "", false
	}
	return output[:at[0]], strings.TrimSpace(output[at[2]:at[1]]), true
}
