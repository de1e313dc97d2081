package driver

import (
	"errors"
	"slices"
)

// FaultKind is the way in which code crashed, hung or broke a rule.
type FaultKind string

// The kinds, as reports spell them.
const (
	Crash             FaultKind = "crash"
	Exit              FaultKind = "exit"
	Timeout           FaultKind = "timeout"
	MemoryExhausted   FaultKind = "out-of-memory"
	ScratchExhausted  FaultKind = "out-of-space"
	TooManyProcesses  FaultKind = "too-many-processes"
	OutOfBounds       FaultKind = "out-of-bounds"
	Race              FaultKind = "race"
	DeviceAssert      FaultKind = "device-assert"
	DeviceError       FaultKind = "device-error"
	BarrierDivergence FaultKind = "barrier-divergence"
	Protocol          FaultKind = "protocol"
)

// FaultKinds lists them all.
var FaultKinds = []FaultKind{
	Crash, Exit, Timeout, MemoryExhausted, ScratchExhausted, TooManyProcesses,
	OutOfBounds, Race, DeviceAssert, DeviceError, BarrierDivergence, Protocol,
}

// Fault describes how code crashed, hung or broke a rule. Unless it was Caught, it is the error that ends
// a device or a plugin process.
type Fault struct {
	Kind    FaultKind
	Message string // one line

	Signal   string  // "SIGSEGV"
	Address  *uint64 // of a bad access, where it is known
	ExitCode *int    // of an Exit
	Frames   []Frame // innermost first
	Output   string  // what the process printed, bounded

	// Finding is the record behind Message, if a kernel's checks made one. A driver may set it on a fault
	// that it cannot survive, and checked mode then words Message from it.
	Finding *Finding
	// Source quotes the lines that Message names.
	Source []SourceLine
	// Caught says that the kernel's checks skipped the bad access. The device and its buffers live on.
	// No driver sets it.
	Caught bool `json:"-"`

	// Launches names the kernels that may be to blame: exactly one in checked
	// mode, else those launched since the last successful wait.
	Launches []string
	// Stream is the driver's stream of that one launch in checked mode, and otherwise 0.
	Stream Stream `json:"-"`

	Cause error `json:"-"` // the context's error for a Timeout, or [ErrSupervisorDied]
}

// ErrSupervisorDied is the Cause of a fault that is no doing of the code's: something
// killed the helper that its process ran under. A step reports it as an error.
var ErrSupervisorDied = errors.New("the process that supervises plugins was killed")

// Frame is one call on a native stack.
type Frame struct {
	Function string `json:"function,omitempty"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	Module   string `json:"module,omitempty"`
}

func (f *Fault) Error() string { return string(f.Kind) + ": " + f.Message }
func (f *Fault) Unwrap() error { return f.Cause }

// Valid reports whether k is one of [FaultKinds].
func (k FaultKind) Valid() bool { return slices.Contains(FaultKinds, k) }

// AsFault returns the fault within err. Any other error becomes a DeviceError,
// for work that failed after its caller had been told that it was queued.
func AsFault(err error) *Fault {
	if fault, ok := errors.AsType[*Fault](err); ok {
		return fault
	}
	return &Fault{Kind: DeviceError, Message: err.Error()}
}
