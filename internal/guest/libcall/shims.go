package libcall

// These are C functions, in assembly.
var (
	// A child that a library forks has Go's runtime but none of its threads. If it
	// came back into Go it would hang, or answer the host in its parent's place.

	// callUnlessForked(a, b, c, function) returns function(a, b, c), or in a
	// forked child exits with that.
	callUnlessForked uintptr
	// callWithFrame(frame) calls the function of a [frame] with its arguments. That returns to just after frameCaller.
	callWithFrame, frameCaller uintptr
	// handleUnlessForked(status, handler) calls handler(status), except in a forked child. Go cannot be entered
	// from a signal stack or a coroutine's, so there the calling thread first moves to spareStack.
	handleUnlessForked uintptr
	// exitUnlessForked(status) calls exitHandler(status), except in a forked child. If that returns, it is _exit.
	exitUnlessForked uintptr
	// quickExitUnlessForked(_, status) is the same, as glibc calls a handler of quick_exit.
	quickExitUnlessForked uintptr
	// faultUnlessForked is a signal handler that goes on to faultHandlers. A forked child dies of the signal.
	faultUnlessForked uintptr

	// maskHandler is a signal handler that leaves its thread with goThreadMask.
	maskHandler uintptr
	// timeOutHandler is a signal handler that makes the system call which it
	// interrupts fail with ETIMEDOUT instead of EINTR.
	timeOutHandler uintptr
)

// These are for the assembly.
var (
	ownPID, libcExit, exitHandler     uintptr      //nolint:unused // read in assembly
	faultHandlers                     [16]uintptr  //nolint:unused // by signal, and read in assembly
	stackStart, stackSize, spareStack uintptr      //nolint:unused // of the calling thread, and read in assembly
	defaultAction                     kernelAction //nolint:unused // read in assembly
)
