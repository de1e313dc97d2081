package driver

import (
	"fmt"
	"strings"
)

// Backend names a kind of device.
type Backend string

// The back ends. Auto, like the empty name, is a GPU if there is one, else the CPU.
const (
	Auto   Backend = "auto"
	CPU    Backend = "cpu"
	NVIDIA Backend = "nvidia"
	AMD    Backend = "amd"
)

// Selection says which device to open. Its zero value is the default device.
type Selection struct {
	Backend  Backend
	Ordinal  int
	WarpSize int // of the CPU device: 32, the default, or 64
}

// Target is what code is compiled for.
type Target struct {
	Backend  Backend `json:"backend"`
	Arch     string  `json:"arch"` // "sm_90", "gfx942:sramecc+:xnack-", "x86-64"
	WarpSize int     `json:"warp_size,omitempty"`
}

// Info describes a device and its limits.
type Info struct {
	Target
	Name            string `json:"name"`
	Ordinal         int    `json:"ordinal"`
	MemoryBytes     int64  `json:"memory_bytes"`
	Multiprocessors int    `json:"multiprocessors"`
	Runtime         string `json:"runtime,omitempty"` // of a GPU: "CUDA 13.0", "HIP 7.2"

	MaxThreads  int  `json:"-"` // in one block
	MaxBlock    Dim3 `json:"-"`
	MaxGrid     Dim3 `json:"-"`
	MaxShared   int  `json:"-"` // bytes in one block, static and dynamic together
	Cooperative bool `json:"-"`
	FenceBytes  int  `json:"-"` // the unit of AllocFenced
	Unfenced    bool `json:"-"` // it has no AllocFenced; unlike FenceBytes, this is known before it is opened
	CacheBytes  int  `json:"-"` // of its last cache before memory, or 0 if that is not known
	Exclusive   bool `json:"-"` // only one process at a time may use it
}

// Resources are what a kernel takes of a multiprocessor. What is not known is zero or nil.
type Resources struct {
	Registers int `json:"registers,omitempty"` // of each thread
	// SpillBytes is each thread's stack frame: its spilled registers, and its arrays that are kept in memory.
	SpillBytes  *int `json:"spill_bytes,omitempty"`
	SharedBytes int  `json:"shared_bytes"` // of each block, static and dynamic
	// Occupancy is the share of a multiprocessor's threads that the kernel can keep resident, up to 1.
	Occupancy float64 `json:"occupancy,omitempty"`
}

// String lists what is known, for people.
func (r Resources) String() string {
	var parts []string
	if r.Registers > 0 {
		parts = append(parts, fmt.Sprintf("%d registers", r.Registers))
	}
	if r.SpillBytes != nil {
		parts = append(parts, fmt.Sprintf("%d bytes spilled", *r.SpillBytes))
	}
	parts = append(parts, fmt.Sprintf("%d bytes shared", r.SharedBytes))
	if r.Occupancy > 0 {
		parts = append(parts, fmt.Sprintf("occupancy %.0f%%", 100*r.Occupancy))
	}
	return strings.Join(parts, ", ")
}
