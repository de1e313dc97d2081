package checked

import (
	"cmp"
	"context"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/finding"
	"github.com/hiploader/hiploader/internal/device/pool"
	"github.com/hiploader/hiploader/internal/device/spans"
	"github.com/hiploader/hiploader/internal/sys/round"
)

const (
	leadBytes   = 4 * driver.Alignment
	canaryBytes = leadBytes + vendorAlignment
	// The vendors promise driver.Alignment but give this, and a texture of linear memory needs it.
	vendorAlignment = 512
	// Fences cost mappings, which Linux limits, and 2 MiB each on a GPU. Past this
	// many, or an eighth of the device's memory, further buffers get canaries only.
	maxFenced = 8192
	// A freed slot is not used again until this many more, or this many bytes, have been freed.
	quarantineSlots, quarantineBytes = 16, 256 << 20
	rememberedFrees                  = 256
	// On the CPU device, memory costs nothing until it is touched. So only this much at each end of a buffer is poisoned.
	poisonedEndBytes = 32 << 20
)

// slot is a fenced mapping that ends with a buffer:
//
//	unmapped | unused | lead canary | buffer | canary up to the alignment | unmapped
type slot struct {
	base   driver.Ptr
	mapped int
	margin int // bytes of each fence that count as part of this slot; 0 if it has no fences
	ptr    driver.Ptr
	bytes  int

	canary   []byte // the lead, then the tail
	verified int    // the count of launches when the canary was last seen whole
	index    int    // in device.live
	hidden   bool   // from kernels, while its free is queued
}

func (s *slot) start() uint64    { return uint64(s.base) - uint64(s.margin) }
func (s *slot) lead() driver.Ptr { return s.ptr - leadBytes }
func (s *slot) tail() driver.Ptr { return s.ptr + driver.Ptr(s.bytes) }

func (s *slot) describe() finding.Buffer {
	return finding.Buffer{Base: uint64(s.ptr), Bytes: s.bytes, Freed: s.hidden}
}

// newCanary makes bytes that no likely write leaves as they are. They differ
// from slot to slot, so that copying one buffer's canary to another shows. Read
// as floats of any width they are small and of like size, so that adding to
// them shows, even when what is added is another canary.
func newCanary(serial int, s *slot) []byte {
	tailBytes := int(s.base + driver.Ptr(s.mapped) - s.tail())
	canary := make([]byte, leadBytes+tailBytes)
	for i := range canary {
		offset := i
		if i >= leadBytes {
			offset += s.bytes
		}
		switch lane := offset % 8; {
		case lane == 7:
			canary[i] = 0x14
		case lane == 6:
			canary[i] = byte(0x10 + serial%16)
		case lane%2 == 1:
			canary[i] = byte(0x10 + serial%8)
		default:
			canary[i] = byte(0x80 + (serial*37+offset/2)%113)
		}
	}
	return canary
}

// place finds memory for a buffer of that size.
func (d *device) place(ctx context.Context, bytes int) (s *slot, err error) {
	info, alignment := d.Info(), driver.Alignment
	if d.foreign != nil {
		alignment = vendorAlignment
	}
	padded := round.Up(max(bytes, 1), alignment)
	if info.FenceBytes <= 0 || d.fenced >= min(maxFenced, int(info.MemoryBytes/8)/info.FenceBytes) {
		padded = round.Up(bytes+1, alignment)
		s = &slot{bytes: bytes, mapped: leadBytes + padded}
		s.base, err = pool.Allocate(ctx, s.mapped, d.Device.Alloc, d.reclaim)
	} else {
		// Two neighbours may share a fence, so each is given the nearer half.
		s = &slot{bytes: bytes, mapped: round.Up(leadBytes+padded, info.FenceBytes), margin: info.FenceBytes / 2}
		var pooled bool
		if s.base, pooled = d.pool.Take(s.mapped); !pooled {
			s.base, err = pool.Allocate(ctx, s.mapped, d.AllocFenced, d.reclaim)
		}
		if err == nil {
			d.fenced++
			d.freed.Remove(uint64(s.base))
		}
	}
	s.ptr = s.base + driver.Ptr(s.mapped-padded)
	return s, err
}

func (d *device) Alloc(ctx context.Context, bytes int) (ptr driver.Ptr, _ error) {
	err := d.call(ctx, noStream, func(ctx context.Context) (err error) {
		ptr, err = d.allocate(ctx, bytes)
		return err
	})
	if err != nil {
		return 0, err
	}
	return ptr, nil
}

func (d *device) allocate(ctx context.Context, bytes int) (driver.Ptr, error) {
	s, err := d.place(ctx, bytes)
	if err != nil {
		return 0, err
	}
	if !d.slots.Vacant(s.start(), s.mapped+2*s.margin) {
		return 0, &driver.Fault{Kind: driver.Protocol, Message: "the device gave out memory that was in use"}
	}
	d.allocations++
	s.canary, s.verified = newCanary(d.allocations, s), d.launches
	if err := d.prepare(ctx, s); err != nil { // perhaps cancelled, and then the device lives on
		return 0, cmp.Or(d.release(s), err)
	}
	s.index, d.live = len(d.live), append(d.live, s)
	d.slots.Add(s.start(), s.mapped+2*s.margin, s)
	return s.ptr, nil
}

// prepare poisons a new buffer, writes its canaries, and lets kernels use it.
func (d *device) prepare(ctx context.Context, s *slot) error {
	err := cmp.Or(d.poison(ctx, s), d.Device.Upload(ctx, d.stream, s.lead(), s.canary[:leadBytes]))
	if err == nil && len(s.canary) > leadBytes {
		err = d.Device.Upload(ctx, d.stream, s.tail(), s.canary[leadBytes:])
	}
	if err == nil && d.checker != nil {
		err = d.checker.Allow(s.ptr, s.bytes)
	}
	return err
}

func (d *device) poison(ctx context.Context, s *slot) error {
	if d.Sanitize == driver.SanitizeOff || s.bytes == 0 {
		return nil
	}
	head := s.bytes
	if d.Info().Backend == driver.CPU && s.bytes > 2*poisonedEndBytes {
		head = poisonedEndBytes
		if err := d.Device.Fill(d.stream, s.tail()-poisonedEndBytes, driver.Poison, poisonedEndBytes); err != nil {
			return err
		}
	}
	if err := d.Device.Fill(d.stream, s.ptr, driver.Poison, head); err != nil || !d.perStream {
		return err
	}
	return d.Device.Wait(ctx, d.stream) // code in this process may write to the buffer at once
}

func (d *device) Free(ptr driver.Ptr) error {
	return d.enqueue(noStream, func(ctx context.Context) error { return d.free(ctx, ptr) })
}

func (d *device) free(ctx context.Context, ptr driver.Ptr) error {
	s, _ := d.slots.Find(uint64(ptr), 1)
	if err := d.verifyPending(ctx); err != nil {
		return err
	}
	// The wait in verify also keeps queued copies off a slot that the pool unmaps.
	if err := d.verify(ctx, []*slot{s}); err != nil {
		return err
	}
	last := d.live[len(d.live)-1]
	d.live[s.index], last.index = last, s.index
	d.live = d.live[:len(d.live)-1]
	d.slots.Remove(s.start())
	if err := d.forbid(s.describe()); err != nil {
		return err
	}
	return d.release(s)
}

// forbid keeps kernels from using a buffer that has been freed, and remembers it for their messages.
func (d *device) forbid(b finding.Buffer) error {
	b.Freed = true
	d.lastFreed = append(d.lastFreed[max(len(d.lastFreed)+1-rememberedFrees, 0):], b)
	if d.checker == nil {
		return nil
	}
	return d.checker.Forbid(driver.Ptr(b.Base))
}

// release gives back the memory that place found.
func (d *device) release(s *slot) error {
	if s.margin == 0 {
		return d.Device.Free(s.base)
	}
	d.fenced--
	d.freed.Add(uint64(s.base), s.mapped, s)
	d.quarantine = append(d.quarantine, s)
	return d.shrinkQuarantine(quarantineSlots, quarantineBytes)
}

// shrinkQuarantine moves the oldest slots to the pool, until the rest are within both limits.
func (d *device) shrinkQuarantine(slots, bytes int) error {
	for _, s := range d.quarantine {
		bytes -= s.mapped
	}
	for len(d.quarantine) > slots || bytes < 0 {
		s := d.quarantine[0]
		d.quarantine, bytes = d.quarantine[1:], bytes+s.mapped
		if err := d.pool.Put(s.base, s.mapped); err != nil {
			return err
		}
	}
	return nil
}

// reclaim unmaps all freed memory.
func (d *device) reclaim() error {
	d.freed = spans.New[*slot]()
	return cmp.Or(d.shrinkQuarantine(0, 0), d.pool.Drain())
}

// unmapFreedArguments unmaps freed memory if the pending launch was given a pointer to some. Using
// that pointer then faults, while merely passing it does not.
func (d *device) unmapFreedArguments() error {
	if d.hasFreedArguments() {
		return d.reclaim()
	}
	return nil
}

func (d *device) hasFreedArguments() bool {
	for range d.argumentsIn(d.freed) {
		return true
	}
	return false
}
