// Package isa names what code for the CPU device is built for: an instruction set
// and a warp size.
package isa

import (
	"cmp"
	"runtime"
	"slices"

	"golang.org/x/sys/cpu"

	"github.com/hiploader/hiploader/hip/driver"
)

// Level is a set of instructions. Each includes those before it in [Levels].
type Level struct {
	Name string
	// Flags make g++ and clang++ use it.
	Flags []string
	// Present is whether this processor has it.
	Present bool
}

// Family is the architecture of this machine's CPU device.
func Family() string {
	if runtime.GOARCH == "amd64" {
		return "x86-64"
	}
	return runtime.GOARCH
}

// Levels lists the levels of this machine's architecture, the most portable first.
func Levels() []Level {
	if runtime.GOARCH != "amd64" {
		return []Level{{Family(), []string{"-mbranch-protection=none"}, true}} // fibers jump to unmarked places
	}
	x := &cpu.X86
	levels := []Level{
		{"x86-64-v1", []string{"-march=x86-64"}, true},
		{"x86-64-v2", []string{"-msse4.2", "-mpopcnt"}, x.HasSSSE3 && x.HasSSE41 && x.HasSSE42 && x.HasPOPCNT},
		{"x86-64-v3", []string{"-mavx2", "-mfma", "-mbmi", "-mbmi2"}, x.HasAVX2 && x.HasFMA && x.HasBMI1 && x.HasBMI2},
		{"x86-64-v4", []string{"-mavx512f", "-mavx512vl", "-mavx512bw", "-mavx512dq"}, x.HasAVX512F && x.HasAVX512VL && x.HasAVX512BW && x.HasAVX512DQ},
	}
	for i := 1; i < len(levels); i++ {
		levels[i].Flags = slices.Concat(levels[i-1].Flags, levels[i].Flags)
		levels[i].Present = levels[i].Present && levels[i-1].Present
	}
	return levels
}

// Best is the highest level that this processor has.
func Best() (best Level) {
	for _, level := range Levels() {
		if level.Present {
			best = level
		}
	}
	return best
}

// Find looks up a level of this machine's family. The family's own name, like
// no name, stands for [Best].
func Find(name string) (Level, bool) {
	if name == "" || name == Family() {
		return Best(), true
	}
	for _, level := range Levels() {
		if level.Name == name {
			return level, true
		}
	}
	return Level{}, false
}

// DefaultWarpSize is that of a CPU device or target that names none.
const DefaultWarpSize = 32

// WarpSize checks the warp size that was asked for. For 0 it returns the default.
func WarpSize(asked int) (int, error) {
	size := cmp.Or(asked, DefaultWarpSize)
	if size != 32 && size != 64 {
		return 0, driver.Errorf(driver.InvalidValue, "the CPU device's warp size is 32 or 64, not %d", size)
	}
	return size, nil
}
