package crash

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/process/sanitizer"
	"github.com/hiploader/hiploader/internal/process/unwind"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

// Explain builds the fault from the ending and the process's output. cause is
// the reason for Tracer.Kill, and is used only if that kill ended the process.
func (e Ending) Explain(cause *driver.Fault, output string) *driver.Fault {
	// Go has no native frames, so an exit that has some is the library's own.
	byGo := e.Signal == nil && e.Status.ExitStatus() == goFatalStatus && len(e.Frames) == 0
	signal := e.Signal
	if byGo {
		signal = dumpedSignal(output)
	} else if signal == nil && e.Status.Signaled() {
		signal = &Signal{Number: e.Status.Signal()}
	}
	output = WithoutGoDumps(output)
	beforeGo, goMessage := output, ""
	if byGo {
		beforeGo, goMessage = goFailure(output)
	}

	var report sanitizer.Report
	if e.Status.ExitStatus() == sanitizer.ExitStatus {
		report = sanitizer.LastReport(output)
	}

	fault := &driver.Fault{Kind: driver.Crash}
	switch {
	case report.Message != "":
		e.Frames = report.Frames
		fault.Message = oneLine(report.Message) + where(" in ", e.Frames)
	case e.ClosedDescriptors && e.Signal == nil && len(e.Frames) == 0 || strings.Contains(goMessage, "netpoll"):
		fault.Kind, fault.Message = driver.Protocol, closedDescriptors
		output = beforeGo
	case e.Killed && cause != nil:
		*fault = *cause
		if e.Suspended {
			fault.Message += ", stopped by a signal"
		}
		fault.Message += where(", in ", e.Frames)
	case signal != nil && signal.Number == unix.SIGABRT && explainROCmAbort(fault, output):
		fault.Signal, e.Frames = "SIGABRT", nil // the frames are of the runtime's own thread
	case signal != nil:
		fault.Kind = signal.kind()
		fault.Signal = cmp.Or(unix.SignalName(signal.Number), fmt.Sprintf("signal %d", signal.Number))
		fault.Message = signal.describe(fault.Signal, output) + where(" in ", e.Frames)
		if signal.hasAddress() {
			fault.Address = &signal.Address
		}
	case goMessage != "":
		fault.Message = "Go " + oneLine(goMessage)
	default:
		fault.Kind, fault.ExitCode = driver.Exit, new(e.Status.ExitStatus())
		fault.Message = fmt.Sprintf("exited with status %d%s", *fault.ExitCode, where(" in ", e.Frames))
	}
	if len(e.Frames) > 0 {
		fault.Frames = e.Frames
	}
	fault.Output = output + string(e.Unflushed)
	return fault
}

const closedDescriptors = "closed file descriptors that were not its own, and so lost its connection to the host"

// where names the innermost frame of the user's code.
func where(lead string, frames []driver.Frame) string {
	index := unwind.UserFrame(frames)
	if index < 0 {
		return ""
	}
	frame := frames[index]
	place := frame.Module
	if frame.File != "" {
		place = fmt.Sprintf("%s:%d", filepath.Base(frame.File), frame.Line)
	}
	switch {
	case frame.Function != "" && place != "":
		return lead + oneLine(frame.Function+" ("+place+")")
	case frame.Function != "" || place != "":
		return lead + oneLine(frame.Function+place)
	}
	return ""
}

// kind gives a CPU kernel's crash the kind that it would have on a GPU.
func (s *Signal) kind() driver.FaultKind {
	switch {
	case !s.InKernel || s.StackOverflow:
		return driver.Crash
	case s.Number == unix.SIGSEGV:
		return driver.OutOfBounds
	case s.Number == unix.SIGILL || s.Number == unix.SIGTRAP:
		return driver.DeviceError
	}
	return driver.Crash
}

// nullPage is how far past a null pointer a field or element may lie.
const nullPage = 4096

// integerDivide is an si_code of SIGFPE.
const integerDivide = 1

func (s *Signal) describe(name, output string) string {
	access := cmp.Or(s.Access, "access")
	switch {
	case s.StackOverflow:
		return "stack overflow"
	case s.Number == unix.SIGABRT:
		return abortReason(output)
	case s.Number == unix.SIGKILL:
		return "killed by SIGKILL (the kernel sends it when the machine runs out of memory)"
	case s.Number == unix.SIGPIPE || s.Number == unix.SIGXCPU || s.Number == unix.SIGXFSZ:
		return fmt.Sprintf("killed by %s (%v)", name, s.Number)
	case s.Code <= 0 || !slices.Contains(crashSignals, s.Number):
		return "killed by " + name
	case s.Number == unix.SIGBUS && s.hasAddress():
		return fmt.Sprintf("bus error: %s at %#x", access, s.Address)
	case s.hasAddress() && s.Address < nullPage:
		return "null pointer " + access
	case s.Access == "call":
		return fmt.Sprintf("jump to %#x, where there is no code, or its library has been unloaded", s.Address)
	case s.hasAddress():
		return fmt.Sprintf("invalid %s at %#x", access, s.Address)
	case s.Number == unix.SIGSEGV:
		return "invalid access through a wild or misaligned pointer"
	case s.Number == unix.SIGFPE && s.Code == integerDivide:
		return "integer division by zero or overflow"
	}
	return s.Number.String() // as in "illegal instruction"
}

// abortReasons match what libc and the C++ runtimes print before they abort.
var abortReasons = []struct {
	words   lazy.Pattern
	message string
}{
	{lazy.Regexp("Assertion [`'](.*)' failed\\.?\n$"), "failed assertion `$1`"},
	{lazy.Regexp(`throwing an instance of '(.*)'\n +what\(\): +(.*)(?s:.*)$`), "uncaught exception $1: $2"},
	{lazy.Regexp(`throwing an instance of '(.*)'\n$`), "uncaught exception $1"},
	{lazy.Regexp(`uncaught exception of type (.*)\n$`), "uncaught exception $1"},
	{lazy.Regexp(`\*\*\* (.*) \*\*\*: terminated\n$`), `aborted with "$1"`},
	{lazy.Regexp(`((?:\w*(?:free|alloc|chunk|consolidate)\w*\(\): |double free|corrupted |terminate called).*)\n$`), `aborted with "$1"`},
}

func abortReason(output string) string {
	const searched = 4 << 10
	output = output[max(0, len(output)-searched):]
	for _, reason := range abortReasons {
		if match := reason.words().FindStringSubmatchIndex(output); match != nil {
			return oneLine(string(reason.words().ExpandString(nil, reason.message, output, match)))
		}
	}
	return "aborted"
}

var undefinedSymbol = lazy.Regexp(`symbol lookup error: (.*undefined symbol: .*)`)

// UndefinedSymbol reports whether the dynamic loader ended the process because
// a lazily bound symbol is missing, and returns the loader's message.
func UndefinedSymbol(fault *driver.Fault) (message string, ok bool) {
	const loaderStatus = 127
	match := undefinedSymbol().FindStringSubmatch(fault.Output)
	if fault.ExitCode == nil || *fault.ExitCode != loaderStatus || match == nil {
		return "", false
	}
	return oneLine(match[1]), true
}

// oneLine shortens a plugin's text and removes its control characters.
func oneLine(text string) string {
	const maxRunes = 300
	return fmt.Sprintf("%.*s", maxRunes, strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text))
}
