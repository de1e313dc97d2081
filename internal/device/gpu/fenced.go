package gpu

import (
	"context"
	"errors"
	"slices"
	"structs"
	"unsafe"

	"github.com/hiploader/hiploader/hip/driver"
)

// Constants of the virtual memory calls, on which the vendors agree.
const (
	AllocationPinned = 1
	LocationDevice   = 1
	AccessReadWrite  = 3
)

// Location is CUmemLocation and hipMemLocation.
type Location struct {
	_        structs.HostLayout
	Type, ID int32
}

// AllocationProperties is CUmemAllocationProp and hipMemAllocationProp.
type AllocationProperties struct {
	_           structs.HostLayout
	Type        int32
	HandleTypes int32
	Location    Location
	_           uintptr
	_           [8]byte
}

// AccessDescription is CUmemAccessDesc and hipMemAccessDesc.
type AccessDescription struct {
	_        structs.HostLayout
	Location Location
	Flags    int32
}

func (d *device) properties() *AllocationProperties {
	return &AllocationProperties{Type: AllocationPinned, Location: Location{Type: LocationDevice, ID: int32(d.info.Ordinal)}}
}

// readGranularity leaves FenceBytes zero on a device without virtual memory calls.
func (d *device) readGranularity() error {
	err := d.do(d.calls.Granularity, uintptr(unsafe.Pointer(&d.info.FenceBytes)), uintptr(unsafe.Pointer(d.properties())), 0)
	if errors.Is(err, driver.NotSupported) {
		return nil
	}
	d.info.FenceBytes = d.vendor.FenceBytes(d.info.Ordinal, d.info.FenceBytes)
	return err
}

// While kernels check themselves, buffers lie so far apart that no 32-bit index of one reaches the next.
const (
	wideFence     = 32 << 30
	maxWideFences = 128
)

func (d *device) AllocFenced(_ context.Context, bytes int) (driver.Ptr, error) {
	if d.monitor() != nil && d.wideFences.Load() < maxWideFences {
		if p, err := d.allocBetween(uintptr(bytes), wideFence); err == nil { // the address space may be limited
			return p, nil
		}
	}
	return d.allocBetween(uintptr(bytes), uintptr(d.info.FenceBytes))
}

func (d *device) allocBetween(size, fence uintptr) (driver.Ptr, error) {
	properties := d.properties()
	access := &AccessDescription{Location: properties.Location, Flags: AccessReadWrite}

	var undo []func() error
	release := func() (err error) {
		for _, step := range slices.Backward(undo) {
			err = errors.Join(err, step())
		}
		return err
	}
	var reserved, memory uintptr
	build := func() error {
		if err := d.do(d.calls.Reserve, uintptr(unsafe.Pointer(&reserved)), size+2*fence, 0, 0, 0); err != nil {
			return err
		}
		wide := int32(fence / wideFence)
		d.wideFences.Add(wide)
		undo = append(undo, func() error {
			d.wideFences.Add(-wide)
			return d.do(d.calls.Unreserve, reserved, size+2*fence)
		})
		if err := d.do(d.calls.Create, uintptr(unsafe.Pointer(&memory)), size, uintptr(unsafe.Pointer(properties)), 0); err != nil {
			return err
		}
		undo = append(undo, func() error { return d.do(d.calls.Release, memory) })
		if err := d.do(d.calls.Map, reserved+fence, size, 0, memory, 0); err != nil {
			return err
		}
		undo = append(undo, func() error { return d.do(d.calls.Unmap, reserved+fence, size) })
		return d.do(d.calls.SetAccess, reserved+fence, size, uintptr(unsafe.Pointer(access)), 1)
	}
	err := d.withContext(func() error {
		if err := build(); err != nil {
			return errors.Join(err, release())
		}
		d.track(d.calls.Alloc, reserved+fence, release)
		return nil
	})
	return driver.Ptr(reserved + fence), err
}
