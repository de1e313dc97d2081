package cface

import (
	"bytes"
	"debug/elf"
	"errors"
	"regexp"
	"slices"
	"structs"
	"unsafe"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/gpu"
	"github.com/hiploader/hiploader/internal/native"
	"github.com/hiploader/hiploader/internal/nvidia"
)

// onlyFromLaunches are the last errors that no other call leaves.
var onlyFromLaunches = []driver.Code{driver.InvalidConfiguration, invalidDeviceFunction, driver.NoBinaryForDevice, 222, 701}

// vendorRefusal is the refused launch that is still the thread's last error in a vendor's runtime.
func vendorRefusal(library *native.Library) error {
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
	if code == 0 || !slices.Contains(onlyFromLaunches, code) && !cuda.lastLoggedALaunch() {
		return nil
	}
	vendor, err := nvidia.Load()
	if err != nil {
		return err
	}
	if code == driver.InvalidConfiguration { // the runtime's own code, which the driver cannot name
		return errors.New("invalid configuration argument (9)")
	}
	return errors.New(vendor.Explain(code))
}

// linkMap is what a handle from dlopen points to.
type linkMap struct {
	_          structs.HostLayout
	base, path uintptr
}

// cudaLastError finds cudaPeekAtLastError in the runtime that a library built elsewhere uses.
// A static runtime is not exported, but is in the symbol table unless that has been stripped.
func cudaLastError(library *native.Library) gpu.Call {
	const name = "cudaPeekAtLastError"
	if _, err := library.Symbol("hiploaderReportsRefusals"); err == nil {
		return gpu.Call{}
	}
	if address, err := library.Symbol(name); err == nil {
		return gpu.Call{Name: name, Address: address}
	}
	mapped := native.Pointer[linkMap](library.Handle)
	file, err := elf.Open(native.GoString(mapped.path))
	if err != nil {
		return gpu.Call{}
	}
	defer file.Close()
	symbols, _ := file.Symbols() // none, if stripped
	for _, symbol := range symbols {
		if symbol.Name == name && symbol.Section != elf.SHN_UNDEF {
			return gpu.Call{Name: name, Address: mapped.base + uintptr(symbol.Value)}
		}
	}
	return gpu.Call{}
}

var loggedCall = regexp.MustCompile(`Returning \d+ \(\w+\) from (\w+)`)

// lastLoggedALaunch tells a launch's "invalid argument" from that of a call
// which returned it. Drivers keep the log from CUDA 12.9.
func (c *cudaCalls) lastLoggedALaunch() bool {
	dump, err := c.library.Symbol("cuLogsDumpToMemory")
	if err != nil {
		return false
	}
	const logBytes = 25600 // the most that the driver keeps
	log, size := make([]byte, logBytes), uintptr(logBytes)
	if (gpu.Call{Address: dump}).Do(0, uintptr(unsafe.Pointer(&log[0])), uintptr(unsafe.Pointer(&size)), 0) != 0 {
		return false
	}
	calls := loggedCall.FindAllSubmatch(log, -1)
	return len(calls) > 0 && bytes.HasPrefix(calls[len(calls)-1][1], []byte("cuLaunchKernel"))
}
