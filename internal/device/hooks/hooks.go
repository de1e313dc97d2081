// Package hooks gives this project's own packages the parts of package hip that
// are not public, because they are unsafe or serve only a plugin process.
//
// Package hip sets each function when it is initialised. Since hip imports this
// package, its types appear here as any, and each comment names them.
package hooks

import (
	"context"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/device/checked"
)

// Options are the settings of a device that hip.Options does not offer.
type Options struct {
	// Compile, if set, does the work of Device.Compile, and hip.Options.CacheDir is not used.
	Compile func(context.Context, driver.Target, driver.Program) (compile.Result, error)
	// Sources goes with Compile. It gives the hip.Code.ReadSource of a program.
	Sources func(driver.Program) func(file string) string
	// ReadSource, if set, reads the source of code that brings no way to do so.
	ReadSource func(file string) string
	// OnNote, if set, gets the notes in place of Device.TakeNotes.
	OnNote func(driver.Note)
	// PlaceOf, if set, gives the FILE:LINE of the call that allocated a buffer, or "".
	PlaceOf func(base uint64) string
	// LaunchRecord, if set, is shared memory in which checked mode describes each
	// launch, so that the host can name the kernel after this process has crashed.
	LaunchRecord []byte
}

var (
	// NewDevice is hip.New with further options. It takes a hip.Options and returns
	// a *hip.Device, which is nil after an error.
	NewDevice func(ctx context.Context, connect func(context.Context) (driver.Device, error), options any, internal Options) (any, error)

	// Borrow returns a *hip.Buffer[byte] for memory that native code in this process
	// owns, and that the *hip.Device reaches at ptr. Nothing is checked, and the
	// buffer must not be freed.
	Borrow func(device any, ptr driver.Ptr, bytes int) any

	// Adopt returns a *hip.Kernel for code that is already in this process, such as
	// that of a native library. The handle is one that the driver of the *hip.Device would give.
	Adopt func(device any, handle uint64, description codeobject.Kernel) any

	// Pack checks arguments as a launch of the *hip.Kernel would, and lays them out as its parameters say.
	Pack func(kernel any, args []any) ([]byte, error)

	// VerifyForeign has a *hip.Device in checked mode verify the buffers among the arguments of a host function, whose
	// work has finished without passing through the device.
	VerifyForeign func(ctx context.Context, device any, call *driver.Launch) error

	// Expire tells a *hip.Device that no launch which has not begun may use a buffer that has been freed.
	Expire func(device any, ptr driver.Ptr)

	// Foreign returns the way into checked mode for native code that uses the vendor's runtime. It takes a *hip.Device
	// in checked mode, in this process.
	Foreign func(device any) (*checked.Foreign, error)

	// CallInOrder queues a function on a *hip.Stream of the CPU device in this process.
	CallInOrder func(stream any, function func()) error

	// LaunchForeign launches a *hip.Kernel with a hip.Shape on a stream that native
	// code got from the vendor's runtime. The arguments are packed, without tail
	// padding. The native code waits for the kernel, and checked mode applies only through via.
	LaunchForeign func(kernel, shape any, stream driver.Stream, args []byte, via Launcher) error
)

// Launcher makes a launch, of a kernel from that code object. launch does so without checks.
type Launcher func(l *driver.Launch, image []byte, launch func() error) error

// ForeignKey is a key for a context's value. On a GPU, a module that is loaded with such a context is left
// unchanged, since it is for LaunchForeign.
type ForeignKey struct{}
