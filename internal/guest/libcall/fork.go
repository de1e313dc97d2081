package libcall

// A child that a library forks has Go's runtime but none of its threads. If it
// came back into Go it would hang, or answer the host in its parent's place.
// These two C functions, in assembly, keep it from doing so.
var (
	// callUnlessForked(a, b, c, function) returns function(a, b, c), or in a
	// forked child exits with that.
	callUnlessForked uintptr
	// handleUnlessForked(status, handler) calls handler(status), except in a forked child.
	handleUnlessForked uintptr
)

// These are set by openLibc, for the assembly.
var ownPID, libcExit uintptr //nolint:unused // read in assembly
