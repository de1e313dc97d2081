package compile

import (
	"fmt"

	"github.com/hiploader/hiploader/hip/driver"
)

func programCompiler(target driver.Target) (driver.Compiler[driver.Program], error) {
	return nil, noCompiler(target)
}

func libraryCompiler(target driver.Target) (driver.Compiler[driver.Library], error) {
	return nil, noCompiler(target)
}

func noCompiler(target driver.Target) error {
	return &driver.UnavailableError{Reason: fmt.Sprintf("there is no compiler for the back end %q", target.Backend)}
}
