// Package remote is the isolated device: a driver in the host whose far end, in
// a plugin, serves any real one. Control goes over gRPC, and launches, waits and
// copies go through shared memory.
package remote

import (
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/remote/remotepb"
	"github.com/hiploader/hiploader/internal/ring"
)

// The commands. The host numbers streams and events itself, so that making one
// needs no reply. In those that are answered, Value numbers the request.
const (
	opLaunch ring.Op = iota + 1 // function A, cooperative B, shared bytes Value; the payload is the arguments
	opUpload                    // the payload, to A
	opCopy                      // C bytes to A from B
	opFill                      // C bytes at A with Value
	opFree                      // A
	opNewStream
	opDestroyStream
	opNewEvent     // A
	opDestroyEvent // A
	opRecord       // event A
	opAfter        // event A

	opWait        // answered once the stream gets here
	opWaitEvent   // answered once event A is reached
	opDone        // answered with 0 or 1
	opEventDone   // likewise, of event A
	opElapsed     // answered with the nanoseconds from event A to event B
	opAlloc       // answered with the address of A bytes
	opAllocFenced // likewise
)

func protocolFault(err error) *driver.Fault {
	return &driver.Fault{Kind: driver.Protocol, Message: err.Error()}
}

func infoToWire(info driver.Info) *remotepb.Info {
	extent := func(d driver.Dim3) *remotepb.Extent { return &remotepb.Extent{X: d.X, Y: d.Y, Z: d.Z} }
	return &remotepb.Info{
		Backend: string(info.Backend), Arch: info.Arch, WarpSize: int32(info.WarpSize),
		Name: info.Name, Ordinal: int32(info.Ordinal), MemoryBytes: info.MemoryBytes, Multiprocessors: int32(info.Multiprocessors),
		MaxThreads: int32(info.MaxThreads), MaxBlock: extent(info.MaxBlock), MaxGrid: extent(info.MaxGrid),
		MaxShared: int32(info.MaxShared), Cooperative: info.Cooperative, FenceBytes: int32(info.FenceBytes),
	}
}

func infoFromWire(info *remotepb.Info) driver.Info {
	extent := func(e *remotepb.Extent) driver.Dim3 { return driver.Dim3{X: e.GetX(), Y: e.GetY(), Z: e.GetZ()} }
	return driver.Info{
		Target: driver.Target{Backend: driver.Backend(info.GetBackend()), Arch: info.GetArch(), WarpSize: int(info.GetWarpSize())},
		Name:   info.GetName(), Ordinal: int(info.GetOrdinal()), MemoryBytes: info.GetMemoryBytes(), Multiprocessors: int(info.GetMultiprocessors()),
		MaxThreads: int(info.GetMaxThreads()), MaxBlock: extent(info.GetMaxBlock()), MaxGrid: extent(info.GetMaxGrid()),
		MaxShared: int(info.GetMaxShared()), Cooperative: info.GetCooperative(), FenceBytes: int(info.GetFenceBytes()),
	}
}
