// Package layout defines what checked PTX and the host that watches it have in common: the memory that both
// use, and the description that a checked module has of itself.
//
// A checked kernel has one more parameter, of 64-bit words. The first is for how many nanoseconds the launch is to trace
// its accesses, to find races and reads of poison. Then comes the value of each of its [Limit]s.
package layout

import (
	"structs"

	"github.com/hiploader/hiploader/hip/driver"
)

// Link is the constant variable through which the host finds a module's description, and gives it its memory.
type Link struct {
	_ structs.HostLayout
	// Description is the address of a [Description] as JSON.
	Description, DescriptionBytes     uint64
	State, Report, Shadow, HeapShadow uint64
}

// State is the device memory that all checked modules of a device share. The sink lies just before it.
type State struct {
	_ structs.HostLayout
	Settings
	// HeapStart is inverted, so that both ends of the device heap are maxima.
	HeapStart, HeapEnd uint64
	// Addresses holds ranges that kernels have looked up, by a hash of an address.
	Addresses [1 << AddressBits][2]uint64
	Marks
}

// Settings are written by the host before a launch.
type Settings struct {
	_ structs.HostLayout
	// Deadline is set by the first thread that needs it, unless it is Never.
	Deadline           uint64
	Ranges, RangeCount uint64 // sorted pairs of an address and a size: all that kernels may use
	// The shadow memory has slots numbered from 1, one for each block that is tracing.
	SlotBytes, SlotCount uint32
	// Begun counts the blocks that have asked for a slot, and Traced those that got one.
	Begun, Traced uint32
	_             uint64
}

// Never is the Deadline of a launch that traces to its end.
const Never = 1<<64 - 1

// Marks are cleared after a launch that has recorded anything.
type Marks struct {
	_          structs.HostLayout
	Records    uint32
	Aborted    uint32 // a thread has been ended, so none may wait for another
	FirstFault uint64 // a time
	// Claims hold the rank of the best record of each kind of fault, and of notes by the end of their code.
	Claims [128]uint64
	// Slots counts the running threads of the block that has each slot.
	Slots [MaxSlots + 1]uint32
}

// The sizes of tables and areas.
const (
	AddressBits = 10
	MaxSlots    = 8191
	// MaxSpan is the most bytes between accesses that are checked as one.
	MaxSpan = 64 << 10
	// SinkBytes is the size of the memory that takes bad accesses: one half reads, which give zeros, and the other writes.
	SinkBytes = 2 * MaxSpan
	// HeapShadowBytes has one byte for each 16 of the device heap. Within a larger heap, any address is allowed.
	HeapShadowBytes = 8 << 20
	// CellBytes is the shadow of one word of shared memory: its last writer, and its lowest and highest reader.
	CellBytes = 24
	// SlotHeaderBytes is enough for what a slot has besides its cells and four bytes for each thread.
	SlotHeaderBytes = 512
)

// Report is host memory that kernels write to.
type Report struct {
	_       structs.HostLayout
	Records [1024]Record
	// Cut is set if tracing ended before the launch did.
	Cut uint64
	// Assertion is the expression that the first failed assertion gave.
	Assertion [256]byte
}

// Record is one finding. The first whose Code is 0 ends the list.
type Record struct {
	_ structs.HostLayout
	// Code is a kind, plus 8 times an index: of Groups for BadAccess, and otherwise of Places.
	Code   uint32
	Thread uint32 // counted through the block
	// For BadAccess, Address is the lowest of the group. Extra is the address of its array, or else how many bytes from
	// Address on may be used. In a traced access of shared memory, the high half of Address is that of its array,
	// and Extra is the other access as a shadow cell has it.
	Address, Extra uint64
	Block          driver.Dim3
}

// The kinds of records.
const (
	BadAccess = iota + 1 // outside its memory, or misaligned
	BadShared            // likewise, of a traced access
	FailedAssertion
	Trap
	DataRace
	SuspectedRace
	PoisonRead
)

// Description is what the host needs to launch a module's kernels, and to make findings of their records.
type Description struct {
	Files   []string
	Places  []Place // the first is unknown
	Groups  [][]Member
	Kernels map[string]Kernel
	// CellSize is how many bytes of shared memory have one shadow cell, or 0 if none is traced.
	CellSize int  `json:",omitempty"`
	Heap     bool `json:",omitempty"` // whether it calls malloc or free
}

// Member is one of some accesses that are checked together: its distance from the lowest, and its place.
type Member [2]int

// Kernel describes a checked kernel.
type Kernel struct {
	Limits []Limit `json:",omitempty"`
	Shared bool    `json:",omitempty"` // whether it looks for races
	// Unchecked lists its first instructions that use memory with no check.
	Unchecked []Unchecked `json:",omitempty"`
}

// Limit stands for the count of offsets from a pointer argument at which Span bytes may be used. It is 0
// unless that pointer is a multiple of Align.
type Limit struct{ Param, Offset, Span, Align int }

// Unchecked is an instruction that was left as it is.
type Unchecked struct {
	Instruction string
	Place       int
}

// Place is an access, or another instruction, in the source.
type Place struct {
	File  int          `json:"f,omitempty"` // an index of Files
	Line  int          `json:"l,omitempty"`
	Op    driver.Op    `json:"o,omitempty"`
	Bytes int          `json:"b,omitempty"`
	Align int          `json:"g,omitempty"`
	Space driver.Space `json:"s,omitempty"`
	// Array says that the access is known to be meant for one variable, which Name names unless it is dynamic shared memory.
	Array      bool   `json:"a,omitempty"`
	Name       string `json:"n,omitempty"`
	ArrayBytes int    `json:"z,omitempty"` // if it is static
}
