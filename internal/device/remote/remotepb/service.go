// Package remotepb holds the control calls of an isolated device. Launches, waits
// and copies go through shared memory instead.
package remotepb

import (
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/hiploader/hiploader/internal/process/wire"
	"github.com/hiploader/hiploader/internal/process/wire/wirepb"
)

// Service is the name of the control calls in gRPC.
const Service = "hiploader.remote.v1.Device"

// The methods of Service.
const (
	Open wire.Method[emptypb.Empty, wirepb.DeviceInfo] = "/" + Service + "/Open"
	// Failure returns as its error the fault that stopped the device.
	Failure   wire.Method[emptypb.Empty, emptypb.Empty] = "/" + Service + "/Failure"
	Pin       wire.Method[Region, Range]                = "/" + Service + "/Pin"
	Unpin     wire.Method[Region, emptypb.Empty]        = "/" + Service + "/Unpin"
	Load      wire.Method[Image, Module]                = "/" + Service + "/Load"
	Unload    wire.Method[Module, emptypb.Empty]        = "/" + Service + "/Unload"
	Resolve   wire.Method[Symbol, Function]             = "/" + Service + "/Resolve"
	Global    wire.Method[Symbol, Range]                = "/" + Service + "/Global"
	Occupancy wire.Method[Block, Count]                 = "/" + Service + "/Occupancy"

	// These are only for a plugin whose DeviceInfo says that it has checks.
	StartChecks wire.Method[wrapperspb.StringValue, emptypb.Empty] = "/" + Service + "/StartChecks"
	// Findings returns a list of driver.Finding, as JSON.
	Findings wire.Method[emptypb.Empty, wrapperspb.BytesValue] = "/" + Service + "/Findings"
)
