package capi

import (
	"cmp"
	"encoding/binary"
	"errors"
	"iter"
	"structs"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/hooks"
	"github.com/hiploader/hiploader/internal/sys/dl"
)

// The values of hipMemcpyKind.
const (
	hostToHost = iota
	hostToDevice
	deviceToHost
	deviceToDevice
	inferDirection
)

// triple is hipPos and hipExtent. Its x counts bytes.
type triple struct {
	_       structs.HostLayout
	x, y, z uint
}

// pitched is hipPitchedPtr.
type pitched struct {
	_                  structs.HostLayout
	address            uintptr
	pitch, width, rows uint
}

// copyParams is hipMemcpy3DParms.
type copyParams struct {
	_        structs.HostLayout
	srcArray uintptr
	srcAt    triple
	src      pitched
	dstArray uintptr
	dstAt    triple
	dst      pitched
	extent   triple
	kind     uint32
}

// box is the memory on one side of a copy or a fill.
type box struct {
	address         uintptr
	pitch, slice    uint
	extent          triple
	bytes           int  // from its first byte to its last
	reachedByDevice bool // false for ordinary host memory
}

func (t triple) empty() bool { return t.x == 0 || t.y == 0 || t.z == 0 }

// box checks that a non-empty extent lies within its allocation.
func (rt *hipRuntime) box(p pitched, at, extent triple, onDevice bool) (box, error) {
	switch {
	case p.address == 0, extent.z > 1 && sum(1, at.y, extent.y) > p.rows:
		return box{}, driver.InvalidValue
	case sum(1, at.x, extent.x) > p.pitch:
		return box{}, invalidPitch
	}
	b := box{pitch: p.pitch, slice: sum(p.pitch, p.rows, 0), extent: extent}
	offset := sum(at.z, b.slice, sum(at.y, b.pitch, at.x))
	bytes := sum(extent.z-1, b.slice, sum(extent.y-1, b.pitch, extent.x))
	end := sum(1, offset, bytes)
	var r *region
	if onDevice {
		r = rt.deviceRegionAt(p.address)
	} else {
		r = rt.regionAt(p.address)
	}
	if int(end) < 0 || (onDevice || r != nil) && !r.holds(p.address, end) {
		return box{}, driver.InvalidValue
	}
	b.address, b.bytes, b.reachedByDevice = p.address+uintptr(offset), int(bytes), r != nil
	return b, nil
}

func (b box) contiguous() bool { return uint(b.bytes) == b.extent.x*b.extent.y*b.extent.z }

func (b box) row(y, z uint) []byte {
	return dl.Bytes(b.address+uintptr(z*b.slice+y*b.pitch), int(b.extent.x))
}

func (t triple) rows() iter.Seq2[uint, uint] {
	return func(yield func(y, z uint) bool) {
		for i := range t.y * t.z {
			if !yield(i%t.y, i/t.y) {
				return
			}
		}
	}
}

func (b box) buffer(dev *hip.Device, s *hip.Stream) *hip.Buffer[byte] {
	return hooks.Borrow(dev, hip.Ptr(b.address), b.bytes).(*hip.Buffer[byte]).On(s)
}

// copying prepares a copy.
func (rt *hipRuntime) copying(p *copyParams) (operation, error) {
	dev, err := rt.cpu()
	switch {
	case err != nil:
		return nil, err
	case p == nil || p.srcArray != 0 || p.dstArray != 0:
		return nil, driver.InvalidValue
	case p.kind > inferDirection:
		return nil, invalidDirection
	case p.extent.empty():
		return nothing, nil
	}
	dst, err := rt.box(p.dst, p.dstAt, p.extent, p.kind == hostToDevice || p.kind == deviceToDevice)
	if err != nil {
		return nil, err
	}
	src, err := rt.box(p.src, p.srcAt, p.extent, p.kind == deviceToHost || p.kind == deviceToDevice)
	if err != nil {
		return nil, err
	}
	overlap := dst.address < src.address+uintptr(src.bytes) && src.address < dst.address+uintptr(dst.bytes)
	// The caller may change or free ordinary memory as soon as the call returns. HIP also finishes any copy within the host.
	queued := dst.reachedByDevice && src.reachedByDevice && p.kind != hostToHost
	if queued && dst.contiguous() && src.contiguous() && !overlap {
		return func(s *hip.Stream) error { return dst.buffer(dev, s).CopyFrom(src.buffer(dev, s)) }, nil
	}
	queue := rt.onHost
	if queued {
		queue = inBackground
	}
	return queue(func() {
		for y, z := range dst.extent.rows() {
			copy(dst.row(y, z), src.row(y, z))
		}
	}), nil
}

func (rt *hipRuntime) memcpy3DAsync(p *copyParams, stream handle) error {
	copying, err := rt.copying(p)
	if err != nil {
		return err
	}
	return rt.enqueue(stream, copying)
}

func (rt *hipRuntime) memcpy3D(p *copyParams) error {
	if err := rt.memcpy3DAsync(p, 0); err != nil {
		return err
	}
	return rt.streamSynchronize(0)
}

func planar(dst uintptr, dstPitch uint, src uintptr, srcPitch, width, height uint, kind uint32) *copyParams {
	return &copyParams{
		dst:    pitched{address: dst, pitch: dstPitch},
		src:    pitched{address: src, pitch: srcPitch},
		extent: triple{x: width, y: height, z: 1},
		kind:   kind,
	}
}

func (rt *hipRuntime) memcpy2D(dst uintptr, dstPitch uint, src uintptr, srcPitch, width, height uint, kind uint32) error {
	return rt.memcpy3D(planar(dst, dstPitch, src, srcPitch, width, height, kind))
}

func (rt *hipRuntime) memcpy2DAsync(dst uintptr, dstPitch uint, src uintptr, srcPitch, width, height uint, kind uint32, stream handle) error {
	return rt.memcpy3DAsync(planar(dst, dstPitch, src, srcPitch, width, height, kind), stream)
}

func (rt *hipRuntime) memcpy(dst, src uintptr, bytes uint, kind uint32) error {
	return rt.memcpy2D(dst, bytes, src, bytes, bytes, 1, kind)
}

func (rt *hipRuntime) memcpyAsync(dst, src uintptr, bytes uint, kind uint32, stream handle) error {
	return rt.memcpy2DAsync(dst, bytes, src, bytes, bytes, 1, kind, stream)
}

// driverCopyParams is HIP_MEMCPY3D.
type driverCopyParams struct {
	_        structs.HostLayout
	src, dst driverCopySide
	extent   triple
}

type driverCopySide struct {
	_                   structs.HostLayout
	at                  triple
	_                   uint
	memoryType          int32
	host, device, array uintptr
	pitch, rows         uint
}

// memory takes a pitch or a height of zero to be that of the copy.
func (s *driverCopySide) memory(extent triple) pitched {
	p := pitched{address: s.device, pitch: cmp.Or(s.pitch, extent.x), rows: cmp.Or(s.rows, extent.y)}
	if s.memoryType == hostMemory {
		p.address = s.host
	}
	return p
}

func (rt *hipRuntime) driverCopy(p *driverCopyParams, stream handle, wait int32) error {
	switch {
	case p == nil:
		return driver.InvalidValue
	case p.src.memoryType == arrayMemory || p.dst.memoryType == arrayMemory:
		return driver.InvalidValue // no array can have been made
	}
	err := rt.memcpy3DAsync(&copyParams{
		srcAt: p.src.at, src: p.src.memory(p.extent), dstAt: p.dst.at, dst: p.dst.memory(p.extent), extent: p.extent, kind: inferDirection,
	}, stream)
	if errors.Is(err, invalidPitch) {
		return driver.InvalidValue
	}
	if err != nil || wait == 0 {
		return err
	}
	return rt.streamSynchronize(stream)
}

// filling prepares a memset with elements of 1, 2 or 4 bytes.
func (rt *hipRuntime) filling(p pitched, extent triple, value, valueBytes uint32) (operation, error) {
	dev, err := rt.cpu()
	switch {
	case err != nil:
		return nil, err
	case valueBytes != 1 && valueBytes != 2 && valueBytes != 4, p.address%uintptr(valueBytes) != 0, extent.x > p.pitch:
		return nil, driver.InvalidValue
	case extent.empty():
		return nothing, nil
	}
	dst, err := rt.box(p, triple{}, extent, true)
	if err != nil {
		return nil, err
	}
	if dst.contiguous() && (valueBytes == 1 || value == 0) {
		return func(s *hip.Stream) error { return dst.buffer(dev, s).Fill(byte(value)) }, nil
	}
	element := binary.LittleEndian.AppendUint32(nil, value)[:valueBytes]
	return inBackground(func() {
		for y, z := range dst.extent.rows() {
			row := dst.row(y, z)
			for done := copy(row, element); done < len(row); {
				done += copy(row[done:], row[:done])
			}
		}
	}), nil
}

func (rt *hipRuntime) fill(p *pitched, extent *triple, value, valueBytes uint32, stream handle, wait int32) error {
	filling, err := rt.filling(*p, *extent, value, valueBytes)
	// A GPU does not wait for a fill of device memory, so here it must not wait for earlier work.
	if r := rt.regionAt(p.address); err == nil && wait != 0 && r != nil && r.origin == fromMalloc && rt.isBusy(stream) {
		wait = 0
	}
	if err == nil {
		err = rt.enqueue(stream, filling)
	}
	if err != nil || wait == 0 {
		return err
	}
	return rt.streamSynchronize(stream)
}
