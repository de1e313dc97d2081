// Package hip compiles and runs HIP or CUDA kernels on an NVIDIA GPU, an AMD GPU
// or the CPU.
//
// Open a [Device], [Device.Compile] source, [Device.Load] the code, find a kernel
// with [Module.Kernel], put data in a [Buffer] with [Upload], and [Kernel.Launch]
// the kernel. [Open] gives a device in this process. host.Open gives an isolated
// one, in a process of its own, which survives kernels that crash or hang.
//
// A method without a context only queues work. The context of the next wait or
// download bounds that work, and that call reports its [Fault]. Everything here is
// safe to use from any goroutine.
package hip

import (
	"errors"

	"github.com/hiploader/hiploader/hip/driver"
)

// Types shared with the drivers.
type (
	// Backend names a kind of device.
	Backend = driver.Backend
	// Info describes a device and its limits.
	Info = driver.Info
	// Dim3 is an extent in up to three dimensions. A Y or Z of zero counts as 1.
	Dim3 = driver.Dim3
	// Ptr is a raw device address. As an argument, it is accepted for any pointer without a check.
	Ptr = driver.Ptr
	// Program is HIP source to be compiled.
	Program = driver.Program

	// Error is a refused call. The device is still usable.
	Error = driver.Error
	// CompileError holds the compiler's log.
	CompileError = driver.CompileError
	// UnavailableError says what this machine lacks.
	UnavailableError = driver.UnavailableError
	// Fault says how code crashed, hung or broke a rule.
	Fault = driver.Fault
	// FaultKind classifies a Fault.
	FaultKind = driver.FaultKind
	// Note is something suspect that checked mode has noticed, and that is no Fault.
	Note = driver.Note
	// Sanitize says how much checked mode looks for inside kernels.
	Sanitize = driver.Sanitize
)

// The levels of Sanitize.
const (
	SanitizeAuto = driver.SanitizeAuto
	SanitizeAll  = driver.SanitizeAll
	SanitizeOff  = driver.SanitizeOff
)

// The back ends.
const (
	Auto   = driver.Auto
	CPU    = driver.CPU
	NVIDIA = driver.NVIDIA
	AMD    = driver.AMD
)

// The kinds of Fault.
const (
	Crash             = driver.Crash
	Exit              = driver.Exit
	Timeout           = driver.Timeout
	MemoryExhausted   = driver.MemoryExhausted
	ScratchExhausted  = driver.ScratchExhausted
	TooManyProcesses  = driver.TooManyProcesses
	OutOfBounds       = driver.OutOfBounds
	Race              = driver.Race
	DeviceAssert      = driver.DeviceAssert
	DeviceError       = driver.DeviceError
	BarrierDivergence = driver.BarrierDivergence
	Protocol          = driver.Protocol
)

var (
	// ErrClosed is the error for any use of a closed Device.
	ErrClosed = errors.New("the device is closed")
	// ErrReset is the error for using data, or waiting for work, that was lost when a fault ended the device's
	// process. The fault itself is returned by another call.
	ErrReset = errors.New("the device was reset after a fault")
)
