package capi

import (
	"structs"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

// pointerAttributes is hipPointerAttribute_t.
type pointerAttributes struct {
	_                          structs.HostLayout
	memoryType, device         int32
	devicePointer, hostPointer uintptr
	managed                    int32
	flags                      uint32
}

// The values of hipMemoryType.
const (
	unregisteredMemory = iota
	hostMemory
	deviceMemory
	managedMemory
	arrayMemory = 10
)

func (rt *hipRuntime) pointerGetAttributes(out *pointerAttributes, address uintptr) error {
	if _, err := rt.cpu(); err != nil {
		return err
	}
	r := rt.regionAt(address)
	if r == nil {
		return put(out, pointerAttributes{memoryType: unregisteredMemory, device: -2, hostPointer: address})
	}
	attributes := pointerAttributes{memoryType: deviceMemory, devicePointer: address, flags: r.flags}
	switch {
	case r.origin == fromMallocManaged:
		attributes.memoryType, attributes.hostPointer, attributes.managed = managedMemory, address, 1
	case r.isPinned():
		attributes.memoryType, attributes.hostPointer = hostMemory, address
	}
	return put(out, attributes)
}

// The values of hipPointer_attribute that have an answer here.
const (
	pointerMemoryType = 2
	pointerOnDevice   = 3
	pointerOnHost     = 4
	pointerBufferID   = 7
	pointerIsManaged  = 8
	pointerOrdinal    = 9
	pointerRangeStart = 11
	pointerRangeSize  = 12
	pointerIsMapped   = 13
	pointerLast       = 17
)

// pointerGetAttribute writes a value whose width depends on the attribute.
func (rt *hipRuntime) pointerGetAttribute(out uintptr, attribute uint32, address uintptr) error {
	var all pointerAttributes
	if err := rt.pointerGetAttributes(&all, address); err != nil {
		return err
	}
	r := rt.regionAt(address)
	if out == 0 || r == nil || attribute == 0 || attribute > pointerLast || attribute == pointerOnHost && all.hostPointer == 0 {
		return driver.InvalidValue
	}
	if value, ok := map[uint32]int32{
		pointerMemoryType: all.memoryType, pointerIsManaged: all.managed, pointerOrdinal: 0, pointerIsMapped: 1,
	}[attribute]; ok {
		return put(dl.Pointer[int32](out), value)
	}
	if value, ok := map[uint32]uintptr{
		pointerOnDevice: address, pointerOnHost: address, pointerRangeStart: r.base, pointerRangeSize: uintptr(r.bytes), pointerBufferID: r.id,
	}[attribute]; ok {
		return put(dl.Pointer[uintptr](out), value)
	}
	return driver.NotSupported
}

func (r *region) isPinned() bool {
	return r != nil && (r.origin == fromHostAlloc || r.origin == fromHostRegister)
}

func (rt *hipRuntime) hostGetDevicePointer(out *uintptr, address uintptr, flags uint32) error {
	if flags != 0 || !rt.regionAt(address).isPinned() {
		return driver.InvalidValue
	}
	return put(out, address)
}

func (rt *hipRuntime) hostGetFlags(out *uint32, address uintptr) error {
	r := rt.regionAt(address)
	if !r.isPinned() {
		return driver.InvalidValue
	}
	return put(out, r.flags)
}

func (rt *hipRuntime) memGetAddressRange(base *uintptr, bytes *uint, address uintptr) error {
	r := rt.regionAt(address)
	if r == nil {
		return driver.NotFound
	}
	_, _ = put(base, r.base), put(bytes, uint(r.bytes)) // each is optional
	return nil
}
