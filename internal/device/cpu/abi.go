package cpu

import (
	"structs"
	"sync/atomic"

	"github.com/hiploader/hiploader/hip/driver"
)

// This file mirrors hiploader/cpu/state.h, at codeobject.CPUVersion.

const (
	maxThreads      = 1024
	maxSharedBytes  = 64 << 10
	fiberStackBytes = 580<<10 + 320
	loopStackBytes  = 8 << 20
)

// kernelRecord is what a driver.Function's Handle points to.
type kernelRecord struct {
	_   structs.HostLayout
	run uintptr // void (*)(Launch*, Worker*)
}

// launchState is shared by the workers of a launch.
type launchState struct {
	_             structs.HostLayout
	kernel        uintptr
	args          *byte
	argBytes      uint64
	stop          *atomic.Uint32
	grid, block   driver.Dim3
	blocks, chunk uint64
	nextBlock     uint64 // changed atomically
	cooperative   uint32
	_             [3]uint32 // the grid's barrier
	sharedBytes   uint32
	yielded       uint32 // changed atomically
}

type failure uint32

const (
	noFailure failure = iota
	failedAssertion
	trapped
	diverged
	misused
)

type workerState struct {
	_              structs.HostLayout
	loopStackEnd   uintptr
	fiberStacksEnd uintptr
	failure        failure
	block, thread  driver.Dim3
	detail         [1024]byte
}
