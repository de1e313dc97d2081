package driver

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
	// Checked asks for code that a [Checker] can check, and that still runs unchanged elsewhere.
	// A device in checked mode sets it itself.
	Checked bool
}

// Library is host and device source to be built into a shared library.
type Library struct {
	Files []SourceFile
	// Options go to the compiler and LinkOptions (-l, -L) to the linker.
	Options, LinkOptions []string
	// Checked is as in a Program.
	Checked bool
}

// SourceFile is a .c, .cc, .cpp, .hip or .cu file. Its Text is what is
// compiled: Path need not exist, and serves as Program.File does.
type SourceFile struct{ Path, Text string }
