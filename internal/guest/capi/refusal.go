package capi

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/gpu"
	"github.com/hiploader/hiploader/internal/sys/dl"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

const (
	ptxTooNew      driver.Code = 222
	outOfResources driver.Code = 701
)

// onlyFromLaunches are the error codes that only a launch can cause.
var onlyFromLaunches = []driver.Code{driver.InvalidConfiguration, invalidDeviceFunction, driver.NoBinaryForDevice, ptxTooNew, outOfResources}

// vendorRefusal returns the thread's last error in CUDA's or ROCm's runtime, if a launch caused it.
func vendorRefusal(library *dl.Library) error {
	if rocm := startedROCm(); rocm != nil {
		if code := rocm.LastError.Do(); slices.Contains(onlyFromLaunches, code) {
			return errors.New(rocm.explain(code))
		}
	}
	cuda := startedCUDA()
	if cuda == nil {
		return nil
	}
	peek := cudaLastError(library)
	if peek.Address == 0 {
		return nil
	}
	code := peek.Do()
	if code == 0 {
		return nil
	}
	if reason, ok := cuda.loggedRefusal(); ok {
		return fmt.Errorf("%s (CUDA error %d)", reason, int(code))
	}
	if slices.Contains(onlyFromLaunches, code) {
		return fmt.Errorf("CUDA error %d", int(code))
	}
	return nil
}

// cudaLastError finds cudaPeekAtLastError in the runtime that a library built elsewhere uses.
// A static runtime is not exported, but is in the symbol table unless that has been stripped.
func cudaLastError(library *dl.Library) gpu.Call {
	const name = "cudaPeekAtLastError"
	if _, err := library.Symbol("hiploaderReportsRefusals"); err == nil {
		return gpu.Call{}
	}
	if address, err := library.Symbol(name); err == nil {
		return gpu.Call{Name: name, Address: address}
	}
	mapped := library.LinkMap()
	file, err := elf.Open(mapped.Path())
	if err != nil {
		return gpu.Call{}
	}
	defer file.Close()
	symbols, _ := file.Symbols() // none, if stripped
	for _, symbol := range symbols {
		if symbol.Name == name && symbol.Section != elf.SHN_UNDEF {
			return gpu.Call{Name: name, Address: mapped.Base + uintptr(symbol.Value)}
		}
	}
	return gpu.Call{}
}

// endsWithLaunch matches a log whose last entry is a launch's, with the line before it that gives the reason.
var endsWithLaunch = lazy.Regexp(`(?:\] ([^\n]*)\n)?[^\n]*Returning \d+ \(\w+\) from cuLaunchKernel\w*\s*$`)

// loggedRefusal tells a launch's "invalid argument" from that of a call which
// returned it. Drivers keep the log from CUDA 12.9.
func (c *cudaCalls) loggedRefusal() (reason string, ok bool) {
	dump, err := c.library.Symbol("cuLogsDumpToMemory")
	if err != nil {
		return "", false
	}
	const logBytes = 25600 // the most that the driver keeps
	log, size := make([]byte, logBytes), uintptr(logBytes)
	if (gpu.Call{Address: dump}).Do(0, uintptr(unsafe.Pointer(&log[0])), uintptr(unsafe.Pointer(&size)), 0) != 0 {
		return "", false
	}
	match := endsWithLaunch().FindStringSubmatch(unix.ByteSliceToString(log))
	if match == nil {
		return "", false
	}
	return cmp.Or(match[1], "invalid launch"), true
}
