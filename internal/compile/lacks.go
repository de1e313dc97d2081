package compile

import "github.com/hiploader/hiploader/hip/driver"

// Lacks says why programs, and why libraries, cannot be compiled for target.
// Each error is nil if this machine has the compiler.
func Lacks(target driver.Target) (forPrograms, forLibraries error) {
	_, forPrograms = programCompiler(target)
	_, forLibraries = libraryCompiler(target)
	return forPrograms, forLibraries
}
