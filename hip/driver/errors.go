package driver

import (
	"fmt"
	"strings"
)

// Code is a HIP error number. CUDA's agree with these.
type Code int

// The codes that this project raises itself.
const (
	InvalidValue         Code = 1
	OutOfMemory          Code = 2
	InvalidConfiguration Code = 9
	InvalidDevice        Code = 101
	InvalidImage         Code = 200
	NoBinaryForDevice    Code = 209
	FileNotFound         Code = 301
	InvalidHandle        Code = 400
	NotFound             Code = 500
	NotReady             Code = 600
	CooperativeTooLarge  Code = 720
	NotSupported         Code = 801
	Unknown              Code = 999
)

// Error lets a Code be the target of errors.Is.
func (c Code) Error() string { return fmt.Sprintf("HIP error %d", int(c)) }

// Error is a refused call. The device is still usable.
type Error struct {
	Code    Code
	Message string
}

// Errorf makes an *Error.
func Errorf(code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.Code }

// UnavailableError says that this machine lacks a compiler, a driver or a device.
type UnavailableError struct {
	Reason string
	Remedy string // what to install or set
}

func (e *UnavailableError) Error() string {
	if e.Remedy == "" {
		return e.Reason
	}
	return e.Reason + "; " + e.Remedy
}

// CompileError is source that did not compile, or a compiler that died on it.
type CompileError struct {
	Message string
	Log     string
	// Hint says what the sandbox refused the compiler, if anything, and how to allow it.
	Hint string
}

func (e *CompileError) Error() string {
	if e.Hint != "" {
		return strings.TrimSpace(e.Message + "; " + e.Hint + "\n" + e.Log)
	}
	return strings.TrimSpace(e.Message + "\n" + e.Log)
}
