// Package ulimit recognises failures that the user's resource limits caused in
// our own code, so that they are not blamed on the code under test.
package ulimit

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

// Signs of a lack, in the messages of Linux, the dynamic loader, Go and CUDA.
const (
	noThread = `pthread_create failed|failed to create new OS thread|resource temporarily unavailable`
	noMemory = `cannot allocate memory|out of memory|failed to map segment|cannot map zero-fill|Sanitizer failed to allocate|failed to reserve`
	// noStart is a helper process or a plugin that died without saying why.
	noStart = `the reaper|supervises plugins|for the plugin|failed to start`
)

const anyValue = unix.RLIM_INFINITY - 1

// limits are suspect if they lie in a range, and the failure shows one of their signs.
var limits = []struct {
	resource int
	flag     string
	unit     uint64 // of the shell's ulimit
	from, to uint64
	signs    lazy.Pattern
}{
	{unix.RLIMIT_AS, "-v", 1024, 0, anyValue, signs(noMemory, noThread, noStart)},
	{unix.RLIMIT_DATA, "-d", 1024, 0, anyValue, signs(noMemory, noThread, noStart)},
	{unix.RLIMIT_NOFILE, "-n", 1, 0, anyValue, signs(`too many open files`)},
	{unix.RLIMIT_NOFILE, "-n", 1, 0, 256, signs(noStart)},
	{unix.RLIMIT_NPROC, "-u", 1, 0, 16384, signs(noThread, noStart)},
	{unix.RLIMIT_STACK, "-s", 1024, 0, 512 << 10, signs(`^crash: stack overflow$`, noStart)},
	{unix.RLIMIT_STACK, "-s", 1024, 256 << 20, anyValue, signs(noThread, noStart)}, // each thread reserves that much
	{unix.RLIMIT_FSIZE, "-f", 1024, 0, anyValue, signs(`file too large`)},
}

func signs(patterns ...string) lazy.Pattern { return lazy.Regexp("(?i)" + strings.Join(patterns, "|")) }

var (
	// ownFault matches the faults that are the Go runtime's or the CPU device's, or that lie in no code of the user's.
	ownFault = lazy.Regexp(`^Go (fatal error|runtime)|the CPU device cannot allocate|supervises plugins|^stack overflow$`)
	// threadFailure is the last line before a Go program that cannot start a thread aborts.
	threadFailure = lazy.Regexp(`(fakecgo|runtime/cgo): pthread_create failed.*`)
)

// Explain adds the limits that may have caused an error to its message. A fault that
// they caused in our own code becomes a *driver.UnavailableError. It returns nil if no limit is to blame.
func Explain(err error) error {
	text := err.Error()
	fault, isFault := errors.AsType[*driver.Fault](err)
	if isFault {
		if reason := threadFailure().FindString(fault.Output); reason != "" {
			text = "the plugin could not start a thread: " + reason
		} else if !ownFault().MatchString(fault.Message) {
			return nil
		}
	}
	var suspects []string
	for _, limit := range limits {
		var set unix.Rlimit
		if unix.Getrlimit(limit.resource, &set) == nil && limit.from <= set.Cur && set.Cur <= limit.to && limit.signs().MatchString(text) {
			suspects = append(suspects, fmt.Sprintf("`ulimit %s` is %d", limit.flag, set.Cur/limit.unit))
		}
	}
	if len(suspects) == 0 {
		return nil
	}
	cause := "a resource limit is the likely cause: " + strings.Join(slices.Compact(suspects), ", and ")
	if isFault {
		return &driver.UnavailableError{Reason: strings.TrimPrefix(text, string(fault.Kind)+": "), Remedy: cause}
	}
	if errors.As(err, new(*driver.CompileError)) { // whose message must end with its log
		return fmt.Errorf("%s: %w", cause, err)
	}
	return fmt.Errorf("%w; %s", err, cause)
}
