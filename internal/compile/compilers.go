package compile

import (
	"fmt"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/cpu"
	"github.com/hiploader/hiploader/internal/compile/rtc"
	"github.com/hiploader/hiploader/internal/compile/run"
	"github.com/hiploader/hiploader/internal/compile/vendorcc"
)

func programCompiler(target driver.Target) (run.Compiler[driver.Program], error) {
	if target.Backend == driver.NVIDIA || target.Backend == driver.AMD {
		return rtc.New(target)
	}
	if target.Backend == driver.CPU {
		return cpu.New(target)
	}
	return nil, noCompiler(target)
}

func libraryCompiler(target driver.Target) (run.Compiler[driver.Library], error) {
	if target.Backend == driver.NVIDIA || target.Backend == driver.AMD {
		return vendorcc.NewLibrary(target)
	}
	if target.Backend == driver.CPU {
		return cpu.NewLibrary(target)
	}
	return nil, noCompiler(target)
}

func noCompiler(target driver.Target) error {
	return &driver.UnavailableError{Reason: fmt.Sprintf("there is no compiler for the back end %q", target.Backend)}
}

// Lacks says why programs, and why libraries, cannot be compiled for target.
// Each error is nil if this machine has the compiler.
func Lacks(target driver.Target) (forPrograms, forLibraries error) {
	_, forPrograms = programCompiler(target)
	_, forLibraries = libraryCompiler(target)
	return forPrograms, forLibraries
}
