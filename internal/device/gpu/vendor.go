// Package gpu is the driver for both NVIDIA and AMD GPUs. CUDA's driver API and HIP differ in little but
// their names, and a [Vendor] supplies the differences.
package gpu

import (
	"fmt"
	"unsafe"

	"github.com/hiploader/hiploader/hip/driver"
)

// Vendor is a vendor's library, bound and initialised.
type Vendor interface {
	Shared() *Calls
	// Explain names an error code, and says what it means.
	Explain(code driver.Code) string
	// ExplainLoad says why loading an image failed with that code, or is empty. The device is current.
	ExplainLoad(image []byte, code driver.Code) string
	// Describe works without a context on the device.
	Describe(ordinal int) (driver.Info, error)
	// Retain returns the argument for the Select call, which makes the device current on a thread.
	Retain(ordinal int) (context uintptr, err error)
	Release(ordinal int) error
	Select() Call

	// Copy queues a copy in whichever direction the addresses imply.
	Copy(dst, src driver.Ptr, bytes int, s driver.Stream) error
	// AllowShared lets a function use that much dynamic shared memory.
	AllowShared(function uintptr, bytes int) error
	// FenceBytes is the unit of fenced allocations, given that of the virtual memory calls. It is 0 if those do not work.
	FenceBytes(ordinal, granularity int) int
}

// GraphVendor is a Vendor whose graphs can be rewritten any number of times, and so can carry a backlog of launches.
type GraphVendor interface {
	// PutNode writes the vendor's description of a graph's kernel node.
	PutNode(node *Node, l *driver.Launch, params unsafe.Pointer)
}

// Node has room for the vendor's kernel node parameters.
type Node [9]uint64

// Check turns what a call returned into an error: a fault if the code is one
// after which the device cannot be used.
func Check(v Vendor, call Call, code driver.Code) error {
	if code == 0 {
		return nil
	}
	if kind, isFault := FaultKind(code); isFault {
		return &driver.Fault{Kind: kind, Message: v.Explain(code)}
	}
	return driver.Errorf(code, "%s: %s", call.Name, v.Explain(code))
}

// FaultKind classifies the sticky errors: those after which the context cannot be used.
func FaultKind(code driver.Code) (driver.FaultKind, bool) {
	const (
		uncorrectable, contained                          = 214, 226
		illegalAddress, launchTimeout, assertion          = 700, 702, 710
		stackError, launchFailed, tensorLeak, mps, hostOp = 714, 719, 721, 810, 911
	)
	switch code {
	case illegalAddress:
		return driver.OutOfBounds, true
	case launchTimeout:
		return driver.Timeout, true
	case assertion:
		return driver.DeviceAssert, true
	case uncorrectable, contained, tensorLeak, mps, hostOp:
		return driver.DeviceError, true
	}
	return driver.DeviceError, code >= stackError && code <= launchFailed
}

// List describes the vendor's devices.
func List(v Vendor) ([]driver.Info, error) {
	count, err := deviceCount(v)
	if err != nil {
		return nil, err
	}
	infos := make([]driver.Info, count)
	for ordinal := range infos {
		if infos[ordinal], err = v.Describe(ordinal); err != nil {
			return nil, err
		}
	}
	return infos, nil
}

func deviceCount(v Vendor) (int, error) {
	var count int32
	call := v.Shared().DeviceCount
	err := Check(v, call, call.Do(uintptr(unsafe.Pointer(&count))))
	return int(count), err
}

// Start initialises a bound library, and says what to do if no GPU answers.
func Start(v Vendor, name, remedy string) error {
	call := v.Shared().Init
	if err := Check(v, call, call.Do(0)); err != nil {
		return &driver.UnavailableError{Reason: fmt.Sprintf("the %s driver does not start: %v", name, err), Remedy: remedy}
	}
	return nil
}
