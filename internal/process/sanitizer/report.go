package sanitizer

import (
	"errors"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

// Report is what a sanitizer found.
type Report struct {
	Message string
	Frames  []driver.Frame // of the bad operation, or of a leaked allocation
}

var (
	headline = lazy.Regexp(`(?:ERROR|WARNING): (\w+Sanitizer): (.*)|(\S+?):(\d+)(?::\d+)?: runtime error: (.*)`)
	// detail is the end of a headline that differs from run to run.
	detail    = lazy.Regexp(` (on (unknown )?(address )?0x|on address which|\(pid=|\(pc ).*|: .*0x.*`)
	leakTotal = lazy.Regexp(`SUMMARY: \w+: (\d+ byte\(s\) leaked in \d+ allocation\(s\))`)
	goFile    = lazy.Regexp(`(\.go|_a(md|rm)64\.s)$`)
	// frameLine has a function, then a file and line or a module or both.
	frameLine = lazy.Regexp(`^ +#\d+ (?:0x[0-9a-f]+ +(?:in )?)?(.*?) ?(?:((?:/[^:]*|[^ :]+)):(\d+)(?::\d+)?)?(?: ?(?:<null> )?\(([^()]*)\+0x[0-9a-f]+\))?(?: \(BuildId: \w+\))?\s*$`)
)

// LastReport finds the report with which a sanitizer ended a process. Without one, its Message is empty.
func LastReport(output string) (report Report) {
	matches := headline().FindAllStringIndex(output, -1)
	if matches == nil {
		return report
	}
	text := output[matches[len(matches)-1][0]:]
	parts := headline().FindStringSubmatch(text)
	report = Report{Message: parts[1] + ": " + detail().ReplaceAllString(parts[2], ""), Frames: firstStack(text)}
	if total := leakTotal().FindStringSubmatch(text); total != nil {
		report.Message = parts[1] + ": " + total[1]
	}
	if parts[1] == "" {
		report.Message = "UndefinedBehaviorSanitizer: " + parts[5]
		if len(report.Frames) == 0 {
			report.Frames = []driver.Frame{{}}
		}
		if report.Frames[0].File == "" { // it knows the line even without debug information
			report.Frames[0].File = parts[3]
			report.Frames[0].Line, _ = strconv.Atoi(parts[4])
		}
	}
	return report
}

// firstStack ends where the frames reach the plugin, which is Go.
func firstStack(text string) (frames []driver.Frame) {
	for line := range strings.Lines(text) {
		parts := frameLine().FindStringSubmatch(line)
		if parts == nil && frames == nil {
			continue
		}
		if parts == nil || goFile().MatchString(parts[2]) {
			break
		}
		frame := driver.Frame{Function: strings.TrimPrefix(parts[1], "<null>"), File: parts[2]}
		frame.Line, _ = strconv.Atoi(parts[3])
		if parts[4] != "" {
			frame.Module = filepath.Base(parts[4])
		}
		frames = append(frames, frame)
	}
	return frames
}

var failure = lazy.Regexp(`ASan runtime does not come first|Shadow memory range interleaves|\w+Sanitizer has encountered a fatal error|` +
	`ERROR: \w+Sanitizer failed to allocate.*|FATAL: \w+Sanitizer.*|\w+Sanitizer:? CHECK failed.*|Your application is linked against incompatible ASan runtimes`)

// Explain returns a *driver.UnavailableError if err is the fault of a sanitizer
// that could not do its work, and otherwise nil.
func Explain(err error) error {
	fault, isFault := errors.AsType[*driver.Fault](err)
	if !isFault || fault.Kind != driver.Exit {
		return nil
	}
	reason := failure().FindString(fault.Output)
	if reason == "" {
		return nil
	}
	remedy := "build without -fsanitize"
	switch {
	case strings.Contains(reason, "come first"):
		remedy = "use `loader call` on a library that is itself built with -fsanitize=address, with the runtime's folder in LD_LIBRARY_PATH"
	case strings.Contains(reason, "LeakSanitizer has"):
		remedy = "the leak check needs ptrace; turn it off with --env LSAN_OPTIONS=detect_leaks=0"
	}
	return &driver.UnavailableError{Reason: "the sanitizer cannot work here: " + strconv.Quote(reason), Remedy: remedy}
}
