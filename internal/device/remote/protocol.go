// Package remote is the driver of an isolated device. Its client runs in the host, and its server runs in
// a plugin process, where it calls the real driver. Launches, waits and copies go through a ring in shared
// memory. The other calls, such as loading a module, are the control calls of a gRPC service.
package remote

import (
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/ring"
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

	// These are only for a plugin that says that it has checks.
	opFindings // answered with their count; the Findings call then fetches them
	opAllow    // C bytes at A
	opForbid   // A

	// These are only for one that has said that it holds no findings.
	opExpect        // the payload, at A
	opLaunchIfClean // as opLaunch
	opEndSequence   // answered at once
)

func isAnswered(op ring.Op) bool { return op >= opWait && op <= opFindings || op == opEndSequence }

func protocolFault(err error) *driver.Fault {
	return &driver.Fault{Kind: driver.Protocol, Message: err.Error()}
}
