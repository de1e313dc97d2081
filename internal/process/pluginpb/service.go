package pluginpb

import (
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/hiploader/hiploader/internal/process/wire"
	wirepb "github.com/hiploader/hiploader/internal/process/wire/wirepb"
)

// Service is what a host can ask of a plugin process, apart from driving its device.
const Service = "hiploader.plugin.Plugin"

// The methods of Service.
const (
	// Describe needs no device.
	Describe    wire.Method[emptypb.Empty, Description] = "/" + Service + "/Describe"
	ListDevices wire.Method[emptypb.Empty, DeviceList]  = "/" + Service + "/ListDevices"
	// OpenDevice opens the device that checks and libraries use.
	OpenDevice wire.Method[emptypb.Empty, wirepb.DeviceInfo] = "/" + Service + "/OpenDevice"
	// BuildKernels and BuildLibrary give the provider's code, or its source for the host to compile.
	BuildKernels wire.Method[BuildRequest, Code]        = "/" + Service + "/BuildKernels"
	BuildLibrary wire.Method[BuildRequest, Code]        = "/" + Service + "/BuildLibrary"
	RunCheck     wire.Method[CheckRequest, CheckResult] = "/" + Service + "/RunCheck"
	Call         wire.Method[CallRequest, CallResult]   = "/" + Service + "/Call"

	// A function with data is opened, given buffers, invoked any number of times, and closed. The process then has no further use.
	OpenFunction  wire.Method[CallRequest, Function]     = "/" + Service + "/OpenFunction"
	NewBuffer     wire.Method[BufferRequest, Buffer]     = "/" + Service + "/NewBuffer"
	Invoke        wire.Method[Invocation, CallResult]    = "/" + Service + "/Invoke"
	CloseFunction wire.Method[emptypb.Empty, CallResult] = "/" + Service + "/CloseFunction"
)
