package compile

import (
	"fmt"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/cpu"
	"github.com/hiploader/hiploader/internal/compile/rtc"
	"github.com/hiploader/hiploader/internal/compile/run"
	"github.com/hiploader/hiploader/internal/compile/vendorcc"
)

// job is one compile: of a Program or of a Library.
type job struct {
	Target  driver.Target
	Program *driver.Program
	Library *driver.Library
}

// compiler is a run.Compiler with its input.
type compiler struct {
	identity func() string
	compile  func(run.Scratch) (run.Output, error)
}

// compiler finds the job's compiler on this machine, and runs nothing.
func (j job) compiler() (compiler, error) {
	switch backend := j.Target.Backend; {
	case backend == driver.CPU && j.Program != nil:
		return withInput(cpu.New, j.Target, j.Program)
	case backend == driver.CPU:
		return withInput(forCalls(cpu.NewLibrary), j.Target, j.Library)
	case backend != driver.NVIDIA && backend != driver.AMD:
		return compiler{}, &driver.UnavailableError{Reason: fmt.Sprintf("there is no compiler for the back end %q", backend)}
	case j.Program != nil:
		return withInput(rtc.New, j.Target, j.Program)
	}
	return withInput(forCalls(vendorcc.NewLibrary), j.Target, j.Library)
}

func withInput[Input any](find func(driver.Target) (run.Compiler[Input], error), target driver.Target, input *Input) (compiler, error) {
	found, err := find(target)
	if err != nil {
		return compiler{}, err
	}
	return compiler{found.Identity, func(s run.Scratch) (run.Output, error) { return found.Compile(s, *input) }}, nil
}

// Lacks says why programs, and why libraries, cannot be compiled for target.
// Each error is nil if this machine has the compiler.
func Lacks(target driver.Target) (forPrograms, forLibraries error) {
	_, forPrograms = job{Target: target, Program: &driver.Program{}}.compiler()
	_, forLibraries = job{Target: target, Library: &driver.Library{}}.compiler()
	return forPrograms, forLibraries
}
