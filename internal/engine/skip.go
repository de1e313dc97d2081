package engine

import (
	"errors"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

// Impossible stands for a variant of a sweep whose shape no device can run, such as a grid of no blocks.
type Impossible struct{ Err error }

func (Impossible) inputs() []string                { return nil }
func (i Impossible) prepare(*task) (func(), error) { return nil, i.Err }

// launchOutOfResources is the vendors' code for a block that needs too many registers.
const launchOutOfResources driver.Code = 701

// tooMuchMemory matches what ptxas, AMD's compiler and package hip say of a kernel with too much shared memory.
var tooMuchMemory = lazy.Regexp(`.*(uses too much shared data|local memory \(\d+\) exceeds limit| shared memory: expected at most).*`)

// refusedShape matches what a plugin says of a function's launch that was refused for its size: in
// package hip's words, or by CUDA's codes for an invalid value, an invalid configuration and too many registers.
var refusedShape = lazy.Regexp(`^a launch was refused.*((grid|block|shared memory): expected|\((1|9|701)\), for a grid|CUDA error (1|9|701)\b|InvalidConfiguration|LaunchOutOfResources)`)

// skipIfTooLarge turns the error of a variant that asks for more than the device has into a skip.
func skipIfTooLarge(s *report.Step) {
	switch {
	case s.Status == report.Faulted && s.Phase == report.Call && refusedShape().MatchString(s.Message):
		s.Fault = nil
	case s.Status != report.Error || s.Err == nil:
		return
	case s.Phase == report.Compile && tooMuchMemory().MatchString(s.Output):
		s.Message, s.Output = tooMuchMemory().FindString(s.Output), ""
	case errors.Is(s.Err, driver.InvalidValue) && tooMuchMemory().MatchString(s.Message):
	case errors.Is(s.Err, driver.InvalidConfiguration), errors.Is(s.Err, driver.CooperativeTooLarge), errors.Is(s.Err, launchOutOfResources):
	default:
		return
	}
	s.Status, s.Phase = report.Skip, ""
}
