package driver

import "context"

// Program is HIP source to be compiled into a code object.
type Program struct {
	Source string
	// File names Source in the log. Quoted includes are also looked for beside it.
	File string
	// Headers are includes held in memory, by the name that includes them.
	Headers map[string]string
	// Names are name expressions, such as "scale<float>" or "&ns::table". Each
	// is instantiated, and can be looked up in the module.
	Names []string
	// Options are -D, -U, -I, -O, -std, --fmad and the like.
	Options []string
}

// Library is host and device source to be built into a shared library.
type Library struct {
	Files []SourceFile
	// Options go to the compiler and LinkOptions (-l, -L) to the linker.
	Options, LinkOptions []string
}

// SourceFile is a .c, .cc, .cpp, .hip or .cu file. Its Text is what is
// compiled: Path need not exist, and serves as Program.File does.
type SourceFile struct{ Path, Text string }

// Output is what a compiler made.
type Output struct {
	// Image describes itself: codeobject.Read finds its name expressions and
	// the types of its kernels' parameters.
	Image []byte
	Log   string
	// Read holds the absolute path of every file that the result depends on.
	Read []string
}

// Compiler turns an input (a Program or a Library) into code for one target.
// It works in a process of its own, which ends when ctx does.
type Compiler[Input any] interface {
	// Identity changes whenever the same input, in the same environment, could
	// give other code.
	Identity() string
	// Compile fails with a *CompileError if the input is at fault.
	Compile(ctx context.Context, input Input) (Output, error)
}
