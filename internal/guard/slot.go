package guard

import (
	"context"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/pool"
)

const (
	leadBytes   = 4 * driver.Alignment
	canaryBytes = leadBytes + driver.Alignment
)

// slot is a fenced mapping that ends with a buffer:
//
//	unmapped | unused | lead canary | buffer | canary up to the alignment | unmapped
type slot struct {
	base   driver.Ptr
	mapped int
	ptr    driver.Ptr
	bytes  int

	canary   []byte // the lead, then the tail
	verified int    // the count of launches when the canary was last seen whole
	index    int    // in device.live
}

func (s *slot) lead() driver.Ptr { return s.ptr - leadBytes }
func (s *slot) tail() driver.Ptr { return s.ptr + driver.Ptr(s.bytes) }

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

func (d *device) Alloc(ctx context.Context, bytes int) (driver.Ptr, error) {
	fence := d.Info().FenceBytes
	padded := pool.RoundUp(max(bytes, 1), driver.Alignment)
	s := &slot{bytes: bytes, mapped: pool.RoundUp(leadBytes+padded, fence)}
	err := d.now(ctx, func(ctx context.Context) (err error) {
		var pooled bool
		if s.base, pooled = d.pool.Take(s.mapped); !pooled {
			if s.base, err = pool.Allocate(ctx, s.mapped, d.AllocFenced, d.pool.Drain); err != nil {
				return err
			}
		}
		s.ptr = s.base + driver.Ptr(s.mapped-padded)
		d.made++
		s.canary, s.verified, s.index = newCanary(d.made, s), d.launches, len(d.live)
		d.live = append(d.live, s)
		// Two neighbours may share a fence, so each is given the nearer half.
		d.slots.Add(uint64(s.base)-uint64(fence/2), s.mapped+fence, s)
		if err := d.Device.Upload(ctx, d.stream, s.lead(), s.canary[:leadBytes]); err != nil || len(s.canary) == leadBytes {
			return err
		}
		return d.Device.Upload(ctx, d.stream, s.tail(), s.canary[leadBytes:])
	})
	if err != nil {
		return 0, err
	}
	return s.ptr, nil
}

func (d *device) Free(ptr driver.Ptr) error {
	return d.later(func(ctx context.Context) error {
		s, _ := d.slots.Find(uint64(ptr), 1)
		if err := d.settle(ctx); err != nil {
			return err
		}
		// The wait in verify also keeps queued copies off a slot that the pool unmaps.
		if err := d.verify(ctx, []*slot{s}); err != nil {
			return err
		}
		last := d.live[len(d.live)-1]
		d.live[s.index], last.index = last, s.index
		d.live = d.live[:len(d.live)-1]
		d.slots.Remove(uint64(s.base) - uint64(d.Info().FenceBytes/2))
		return d.pool.Put(s.base, s.mapped)
	})
}
