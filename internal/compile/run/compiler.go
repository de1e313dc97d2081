// Package run is what all compilers share inside the worker process: a scratch
// folder, running a program with a bounded log, and listing the files that it read.
package run

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Compiler turns an input (a driver.Program or driver.Library) into code for one target.
type Compiler[Input any] interface {
	// Identity changes when the installed compiler does, or what it builds for.
	Identity() string
	// Compile is called only in a worker, whose death is its one time limit.
	// It fails with a *driver.CompileError if the input is at fault.
	Compile(Scratch, Input) (Output, error)
}

// Output is what a compiler made.
type Output struct {
	// Image describes itself: codeobject.Read finds its name expressions and
	// the types of its kernels' parameters.
	Image []byte
	Log   string
	// Read holds the absolute path of each file that the result depends on.
	Read []string
	// AssemblerUnlisted says that Read lacks the files of .incbin and .include,
	// which clang's assembler does not report.
	AssemblerUnlisted bool
	// SandboxOnly says that another sandbox might give other code, whatever Read
	// holds: this one refused something, or Read cannot be trusted.
	SandboxOnly bool
}

// Identity describes programs and libraries without running them. It changes
// when one is replaced or a link is redirected.
func Identity(paths ...string) string {
	var identity strings.Builder
	for _, path := range paths {
		identity.WriteString(path)
		if info, err := os.Stat(path); err == nil {
			resolved, _ := filepath.EvalSymlinks(path)
			fmt.Fprintf(&identity, " %s %d %d", resolved, info.Size(), info.ModTime().UnixNano())
		}
		identity.WriteByte('\n')
	}
	return identity.String()
}

// Extension is that of a source file, in lower case. To every compiler ".C" means C++.
func Extension(path string) string {
	if filepath.Ext(path) == ".C" {
		return ".cc"
	}
	return strings.ToLower(filepath.Ext(path))
}

var pathEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`)

// UnnamedSource is what logs call a program that has no File.
const UnnamedSource = "source.hip"

// Named puts a #line directive before text, so that logs call it path.
func Named(path, text string) string {
	return fmt.Sprintf("#line 1 \"%s\"\n%s\n", pathEscapes.Replace(path), strings.TrimPrefix(text, "\ufeff"))
}
