package main

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/engine/framework"
)

// readByTestRunner reports whether CTest has started this command, or CMake has to discover a program's tests.
// Both match what the program prints, and its exit code.
func readByTestRunner(args []string) bool {
	isSet := func(variable string) bool { return os.Getenv(variable) != "" }
	return isSet("CTEST_INTERACTIVE_DEBUG_MODE") || isSet("DASHBOARD_TEST_FROM_CTEST") || framework.Lists(args)
}

func sameFile(a, b *os.File) bool {
	first, _ := a.Stat() // nil is the same as no file
	second, _ := b.Stat()
	return os.SameFile(first, second)
}

// endAsProgram ends a transparent run. A fault ends this process with a signal, since
// CTest can be told to ignore or invert an exit code, but always fails a test that crashed.
func (a *app) endAsProgram(r *report.Report) error {
	if r.Message != "" {
		fmt.Fprintln(a.stderr, "loader:", report.Text(r.Message))
	}
	if r.Message != "" || len(r.Steps) == 0 {
		return exitCode(r.ExitCode())
	}
	step := r.Steps[0]
	switch step.Output = ""; {
	case step.Status == report.Pass:
		return nil
	case step.Status == report.Fail && step.Returned != nil:
		if step.Hint != "" {
			fmt.Fprintln(a.stderr, "loader:", report.Text(step.Hint))
		}
		return exitCode(max(*step.Returned, 1))
	case step.Fault != nil:
		a.signal = cmp.Or(unix.SignalNum(step.Fault.Signal), unix.SIGABRT)
	}
	new(report.Printer).Step(a.stderr, &step)
	return exitCode(r.ExitCode())
}

// dieOf ends this process as a C program would, without Go's handler or a core file.
func dieOf(signal unix.Signal) {
	var byDefault [4]uintptr // the kernel's struct sigaction
	const maskBytes = 8
	runtime.LockOSThread()
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) // the arguments are valid
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(&byDefault)), 0, maskBytes, 0, 0)
	_ = unix.Tgkill(os.Getpid(), unix.Gettid(), signal) // if it is blocked, the exit code stands
}
