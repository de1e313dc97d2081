package report

import (
	"errors"
	"slices"

	"github.com/hiploader/hiploader/hip/driver"
)

// Status is the verdict on a step or a run.
type Status string

// The verdicts.
const (
	Pass        Status = "pass"
	Fail        Status = "fail"        // it ran and gave a wrong result
	Error       Status = "error"       // bad input
	Faulted     Status = "fault"       // the code crashed, hung or broke a rule
	Unavailable Status = "unavailable" // this machine lacks something
	Skip        Status = "skip"        // it did not run, and that is no failure: a variant of a sweep that the device cannot run, or a test that is skipped or disabled
)

var byExitCode = []Status{Pass, Fail, Error, Faulted, Unavailable}

// Valid reports whether s is one of the verdicts.
func (s Status) Valid() bool { return s == Skip || slices.Contains(byExitCode, s) }

// OK reports whether s lets a run pass.
func (s Status) OK() bool { return s == Pass || s == Skip }

// ExitCode ranks the verdicts from 0 to 4. A skip ranks as a pass. One that is not valid is an error.
func (s Status) ExitCode() int {
	if !s.Valid() {
		s = Error
	}
	return max(slices.Index(byExitCode, s), 0)
}

// Worst returns the verdict with the higher exit code.
func Worst(a, b Status) Status { return byExitCode[max(a.ExitCode(), b.ExitCode())] }

// StatusOf is the verdict that an error stands for. An error of no known type is
// bad input, unless it has a method Status() Status.
func StatusOf(err error) Status {
	var (
		own         interface{ Status() Status }
		fault       *driver.Fault
		unavailable *driver.UnavailableError
	)
	switch {
	case err == nil:
		return Pass
	case errors.As(err, &own):
		return own.Status()
	case errors.As(err, &fault) && !errors.Is(err, driver.ErrSupervisorDied):
		return Faulted
	case errors.As(err, &unavailable):
		return Unavailable
	}
	return Error
}
