package checked

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/spans"
)

const (
	// slotsPerWait is how many canaries the scratch memory holds.
	slotsPerWait = 48
	// othersPerLaunch is how many buffers are verified besides a launch's arguments, since a kernel can reach
	// any buffer through a pointer in memory. Buffers take turns, and each is also verified when it is freed.
	othersPerLaunch = 4
)

// verifyPending waits for the pending launch, and verifies the canaries that it could have reached.
func (d *device) verifyPending(ctx context.Context) error {
	if d.pending == nil {
		return nil
	}
	if d.foreign != nil && d.foreign.running {
		return d.foreign.finish(ctx)
	}
	if err := d.verify(ctx, d.slotsToVerify()); err != nil {
		return err
	}
	if err := d.report(ctx, d.stream); err != nil {
		return err
	}
	d.pending = nil
	return nil
}

// slotsToVerify gives the pending launch's arguments, and the other buffers whose turn it is.
func (d *device) slotsToVerify() (slots []*slot) {
	for _, s := range d.argumentsIn(d.slots) {
		if !slices.Contains(slots, s) {
			slots = append(slots, s)
		}
	}
	limit := min(len(slots)+othersPerLaunch, len(d.live))
	for len(slots) < limit {
		d.nextOther = (d.nextOther + 1) % len(d.live)
		if s := d.live[d.nextOther]; !slices.Contains(slots, s) {
			slots = append(slots, s)
		}
	}
	return slots
}

// argumentsIn yields the slots that the pending launch's arguments point to, also from inside structs,
// each with its argument's position, counted from 1.
func (d *device) argumentsIn(slots spans.Index[*slot]) iter.Seq2[int, *slot] {
	return func(yield func(position int, s *slot) bool) {
		if d.pending == nil {
			return
		}
		args := d.pending.Args
		for offset := 0; offset+8 <= len(args); offset += 8 {
			if s, ok := slots.Find(binary.LittleEndian.Uint64(args[offset:]), 1); ok {
				position, _ := slices.BinarySearch(d.pending.Function.Offsets, uint32(offset+1))
				if !yield(position, s) {
					return
				}
			}
		}
	}
}

// verify waits for queued work, and compares the canaries that a launch may have changed.
func (d *device) verify(ctx context.Context, slots []*slot) error {
	slots = slices.DeleteFunc(slots, func(s *slot) bool { return s.verified == d.launches })
	if len(slots) == 0 {
		return d.Device.Wait(ctx, d.stream)
	}
	for group := range slices.Chunk(slots, slotsPerWait) {
		for i, s := range group {
			if err := d.fetchCanary(s, d.scratch.Ptr+driver.Ptr(i*canaryBytes)); err != nil {
				return err
			}
		}
		if err := d.Device.Wait(ctx, d.stream); err != nil {
			return err
		}
		for i, s := range group {
			var copied [canaryBytes]byte // a plugin can change the scratch memory at any moment
			if found := copied[:copy(copied[:len(s.canary)], d.scratch.Bytes[i*canaryBytes:])]; !bytes.Equal(found, s.canary) {
				return d.overwritten(ctx, s, found)
			}
			s.verified = d.launches
		}
	}
	return nil
}

func (d *device) fetchCanary(s *slot, to driver.Ptr) error {
	if err := d.Device.Copy(d.stream, to, s.lead(), leadBytes); err != nil || len(s.canary) == leadBytes {
		return err
	}
	return d.Device.Copy(d.stream, to+leadBytes, s.tail(), len(s.canary)-leadBytes)
}

func (d *device) overwritten(ctx context.Context, s *slot, found []byte) error {
	if d.pending != nil { // the kernel's own record says more, though it came too late to save the memory
		if record, err := d.collect(ctx, d.stream); record != nil || err != nil {
			return cmp.Or(err, error(&driver.Fault{Kind: driver.OutOfBounds, Finding: record}))
		}
	}
	first := 0
	for found[first] == s.canary[first] {
		first++
	}
	offset := first - leadBytes
	if offset >= 0 {
		offset += s.bytes
	}
	message := "write " + d.locate(s, offset)
	if d.pending == nil || s.verified < d.launches-1 && d.position(s) == 0 || d.foreign != nil && s.verified < d.foreign.lastSkipped {
		d.pending = nil
		message += fmt.Sprintf(", by one of the last %d launches", d.launches-s.verified)
	}
	return &driver.Fault{Kind: driver.OutOfBounds, Message: message}
}

// position is the number of the pending launch's argument that points to s, or 0.
func (d *device) position(s *slot) int {
	for position, argument := range d.argumentsIn(d.slots) {
		if argument == s {
			return position
		}
	}
	return 0
}

// locate says where an offset outside a buffer lies.
func (d *device) locate(s *slot, offset int) string { return outside(d.position(s), offset, s.bytes) }

func outside(position, offset, bytes int) string {
	side, buffer := "past the end", "a buffer"
	if offset < 0 {
		side = "before the start"
	}
	if position > 0 {
		buffer = fmt.Sprintf("argument %d", position)
	}
	return fmt.Sprintf("%s of %s, at offset %d of its %d bytes", side, buffer, offset, bytes)
}

// badAccess words a fault whose address lies at that place. ROCm, which aborts, gives only the page.
func badAccess(fault *driver.Fault, place string) string {
	if fault.Signal == "SIGABRT" {
		return "access " + place + ", or later in that page"
	}
	return "access " + place
}

// blame adds to a fault the launch that caused it, and the buffer that it ran off.
func (d *device) blame(fault driver.Fault) *driver.Fault {
	if d.pending == nil {
		return &fault
	}
	Reclassify(&fault)
	if fault.Finding != nil {
		d.pendingLaunch().Explain(&fault)
	} else if fault.Kind == driver.OutOfBounds && fault.Address != nil {
		if s, ok := d.slots.Find(*fault.Address, 1); ok {
			fault.Message = badAccess(&fault, d.locate(s, int(*fault.Address-uint64(s.ptr))))
		}
	}
	if len(d.overlapping) == 0 || len(fault.Launches) != 1 { // else the device has said which one it was
		fault.Launches = d.suspects()
	}
	if len(d.overlapping) == 0 {
		fault.Stream = d.pendingStream
	}
	fault.Message = strings.Join(fault.Launches, " or ") + ": " + fault.Message
	return &fault
}

// suspects names the launches that may be running.
func (d *device) suspects() []string {
	labels := []string{d.pending.Function.Label}
	for _, l := range d.overlapping {
		labels = append(labels, l.Function.Label)
	}
	return labels
}

// Reclassify turns a SIGSEGV in a kernel on the CPU device into the out-of-bounds fault that a GPU gives.
func Reclassify(fault *driver.Fault) {
	if fault.Kind == driver.Crash && fault.Signal == "SIGSEGV" {
		fault.Kind = driver.OutOfBounds
	}
}
