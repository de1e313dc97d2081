// Package driver defines the interfaces that a back end or a compiler implements, and the types that they
// share with package hip. Programs that only use a device need it for the error codes alone. Package hip
// checks every call, so a driver may assume that handles, ranges, dimensions and arguments are valid.
package driver

import (
	"context"
	"time"
)

// Ptr is an address in the device's address space.
type Ptr uint64

// Handles mean something only to the Device that made them, and are never zero.
type (
	// Stream is a queue of work. Streams are not ordered with one another.
	Stream uint64
	// Event is a point in a stream.
	Event uint64
	// Module is a loaded code object.
	Module uint64
)

// Dim3 is the extent of a grid in blocks, or of a block in threads.
type Dim3 struct{ X, Y, Z uint32 }

// Function is a kernel of a loaded module.
type Function struct {
	Name    string   // lowered
	Label   string   // as a person would write it
	Offsets []uint32 // of each parameter in Launch.Args
	Owner   any      // what package hip knows of the kernel; a driver ignores it

	// Device.Resolve fills in the rest.
	Handle       uint64
	MaxThreads   int // in one block
	StaticShared int // bytes
	// Registers and LocalBytes are what each thread takes on a GPU.
	Registers, LocalBytes int
}

// Launch is one run of a kernel. A driver keeps neither it nor Args.
type Launch struct {
	Function    *Function
	Stream      Stream
	Grid, Block Dim3
	SharedBytes uint32
	Cooperative bool
	Args        []byte // packed, without tail padding
}

// HostMemory is host memory that the device reaches at Ptr.
type HostMemory struct {
	Bytes []byte
	Ptr   Ptr
}

// Device is an open device. Every method is safe from any goroutine. A method that takes a Stream and no
// context only queues work. One whose context is cancelled returns that error, keeps none of its slices,
// and leaves the device usable. Once a method has returned a *Fault, only Close may be called.
type Device interface {
	Info() Info
	Memory
	Streams
	Modules
	// Close releases all that the device still holds, except HostMemory.
	Close() error
}

// Memory allocates and moves bytes. Allocations are aligned to [Alignment].
type Memory interface {
	Alloc(ctx context.Context, bytes int) (Ptr, error)
	// AllocFenced maps a multiple of Info.FenceBytes, and leaves at least
	// FenceBytes on either side unmapped.
	AllocFenced(ctx context.Context, bytes int) (Ptr, error)
	// Free releases either kind. No queued work may still use it.
	Free(p Ptr) error
	AllocHost(ctx context.Context, bytes int) (HostMemory, error)
	// FreeHost also works after a fault and after Close.
	FreeHost(m HostMemory) error

	// Upload is ordered in s, and returns once src may be overwritten.
	Upload(ctx context.Context, s Stream, dst Ptr, src []byte) error
	// Download is ordered in s, and returns once dst holds the bytes.
	Download(ctx context.Context, s Stream, dst []byte, src Ptr) error
	// Copy takes device addresses or those of HostMemory, on either side.
	Copy(s Stream, dst, src Ptr, bytes int) error
	Fill(s Stream, dst Ptr, value byte, bytes int) error
}

// Alignment is the alignment of every allocation in bytes, as on a GPU.
const Alignment = 256

// Streams orders work and waits for it. Destroying a stream or an event does
// not cancel queued work.
type Streams interface {
	NewStream() (Stream, error)
	DestroyStream(s Stream) error
	Launch(l *Launch) error
	Wait(ctx context.Context, s Stream) error
	// Done reports whether all that was queued on s has finished.
	Done(ctx context.Context, s Stream) (bool, error)

	NewEvent() (Event, error)
	DestroyEvent(e Event) error
	Record(e Event, s Stream) error
	// After makes later work on s wait until e, as last recorded, has been reached.
	After(s Stream, e Event) error
	WaitEvent(ctx context.Context, e Event) error
	EventDone(ctx context.Context, e Event) (bool, error)
	// Elapsed takes two events that have been reached.
	Elapsed(ctx context.Context, start, end Event) (time.Duration, error)
}

// Modules loads code.
type Modules interface {
	// Load takes one codeobject.Object's Image, and does not change it.
	Load(ctx context.Context, image []byte) (Module, error)
	// Unload requires that no queued work still uses m.
	Unload(ctx context.Context, m Module) error
	Resolve(ctx context.Context, m Module, f *Function) error
	Global(ctx context.Context, m Module, lowered string) (p Ptr, bytes int, err error)
	// Occupancy is how many such blocks one multiprocessor runs at once.
	Occupancy(ctx context.Context, f *Function, threads, sharedBytes int) (int, error)
}

// Native is a device in this process. The plugin that serves an isolated device uses its further methods,
// from one goroutine that has nothing else to do.
type Native interface {
	Device
	// Pin lets the device reach page-aligned memory that the caller mapped.
	Pin(memory []byte) (Ptr, error)
	Unpin(memory []byte) error
	// LaunchAll equals Launch on each, and all are on one stream. It may run
	// them on the calling thread before it returns.
	LaunchAll(launches []Launch) error
	// Signal stores value at a pinned address once earlier work on s has
	// finished, and never if that work faulted.
	Signal(s Stream, flag Ptr, value uint32) error
}

// ThreadBinder is a Native that must make its device current on the calling thread before each call.
type ThreadBinder interface {
	// BindThread does that once. The result is for the calling goroutine alone, which must be locked to its
	// thread, and must not use it after Close.
	BindThread() (Native, error)
}

// Printer is a Native whose kernels' printf output is held back until Wait, WaitEvent or Download.
type Printer interface {
	// Prints reports whether any loaded module calls printf.
	Prints() bool
}

// Throttler is a Device whose queue is bounded. Package hip asks it every few hundred
// operations, and waits while it says yes, so that no call has to block on a full queue.
type Throttler interface {
	// Backlogged reports whether the queue is nearly full. It is false after a fault.
	Backlogged() bool
}

// Caller is a Device in this process whose streams can also run host code.
type Caller interface {
	// Call queues function on s. Later work on s waits until it has returned.
	Call(s Stream, function func()) error
}

// Interrupter is a Device whose work can be stopped.
type Interrupter interface {
	// Interrupt makes every call, blocked or later, fail with a Timeout fault.
	Interrupt(cause error)
}
