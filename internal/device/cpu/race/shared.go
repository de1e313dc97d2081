package race

import "slices"

// Array is a __shared__ variable, or the dynamic shared memory.
type Array struct {
	Name        string
	Base, Bytes uint64

	cells []sharedCell // for each word, or for each byte once some access has been to part of a word
	shift uint
}

// sharedCell holds the latest accesses to one part of an Array.
type sharedCell struct {
	write, update Access // the second is atomic
	read, before  Access // the second is by another thread, and if possible of another warp
	agreed        bool   // several threads have written this value, so a read needs none of them in particular
}

func (b *Block) arrayAt(address uint64) *Array {
	for i := range b.Arrays {
		if a := &b.Arrays[i]; address-a.Base < a.Bytes {
			return a
		}
	}
	return nil
}

func (a *Array) cellsOf(e *Event) []sharedCell {
	offset := e.Address - a.Base
	if a.cells == nil {
		a.cells, a.shift = make([]sharedCell, (a.Bytes+3)/4), 2
	}
	if a.shift > 0 && (offset|uint64(e.Bytes))%4 != 0 {
		words := a.cells
		a.cells, a.shift = make([]sharedCell, a.Bytes), 0
		for i := range a.cells {
			a.cells[i] = words[i/4]
		}
	}
	return a.cells[offset>>a.shift : (offset+uint64(e.Bytes))>>a.shift]
}

// writtenSinceBarrier reports whether a read may get a value that tells of another thread's progress.
func (b *Block) writtenSinceBarrier(array *Array, e *Event) bool {
	return slices.ContainsFunc(array.cellsOf(e), func(c sharedCell) bool { return max(c.write.time, c.update.time) >= b.barrier })
}

func (b *Block) accessShared(array *Array, a *Access, e *Event) {
	cells := array.cellsOf(e)
	if first := &cells[0]; a.Op != Write && a.Op != VolatileWrite && a.Op != AtomicStore && a.Op != AtomicSwap &&
		max(first.write.time, first.update.time) < b.began && readsPoison(e) {
		b.add(Report{Kind: Unwritten, Access: *a, Address: e.Address, Bytes: uint64(e.Bytes), Array: array})
	}
	if read := &cells[0].read; a.Op.Atomic() && read.Op == Read && read.Thread == a.Thread && read.time >= b.barrier && !slices.Contains(b.peeks, read.Site) {
		b.peeks = append(b.peeks, read.Site)
	}
	judge := func(earlier *Access, c *sharedCell) {
		if !b.ordered(earlier, a.Thread) {
			b.conflict(Report{Access: *a, Other: *earlier, Address: e.Address, Bytes: uint64(e.Bytes), Array: array}, c)
		}
	}
	for i := range cells {
		c := &cells[i]
		if a.Op.Reads() || a.Op.Atomic() && !e.Changed {
			if c.write.time >= b.barrier && !c.agreed {
				judge(&c.write, c)
			}
			if c.update.time >= b.barrier {
				judge(&c.update, c)
			}
			b.keepOtherRead(c, a.Thread)
			c.read = *a
			continue
		}
		if a.Op == Write && c.update.Op == AtomicSwap && c.update.Thread == a.Thread && c.update.time >= b.began {
			a.Op = VolatileWrite // it lets go of a lock
		}
		if !e.Changed {
			if c.write.time >= b.barrier && c.update.time < c.write.time {
				c.agreed = c.agreed || c.write.Thread != a.Thread
				continue
			}
			if c.read.time >= b.barrier && c.read.Thread == a.Thread { // it puts back what it read, whatever that is
				continue
			}
		}
		judge(&c.write, c)
		judge(&c.update, c)
		judge(&c.before, c)
		judge(&c.read, c)
		if a.Op.Atomic() {
			c.update = *a
		} else {
			c.write, c.agreed = *a, false
		}
	}
}

// keepOtherRead comes before a thread's read replaces a cell's last.
func (b *Block) keepOtherRead(c *sharedCell, rank uint16) {
	if !b.sameWarp(c.read.Thread, rank) || c.read.Thread != rank && (c.before.time < b.barrier || b.sameWarp(c.before.Thread, rank)) {
		c.before = c.read
	}
}

// conflict judges two accesses that nothing orders, of which at least one writes.
func (b *Block) conflict(r Report, c *sharedCell) {
	now, earlier := &r.Access, &r.Other
	inWarp := b.sameWarp(now.Thread, earlier.Thread)
	updates := !now.Op.Reads() && !now.Op.Atomic() && earlier.Op != Read && earlier.Op != VolatileRead && c.read.Thread == now.Thread && c.read.time >= b.barrier
	peeks := now.Op == Read && earlier.Op.Atomic() || now.Op.Atomic() && earlier.Op == Read
	switch {
	case earlier.Op.Reads() && b.waited(earlier), now.Op > Write && earlier.Op > Write && (now.Op.Atomic() || earlier.Op.Atomic()):
		return
	case peeks && max(now.Op, earlier.Op) == AtomicSwap, now.Op == Read && earlier.Op == VolatileWrite && b.informed && !inWarp:
		r.Kind = Suspected // it may be a flag
	case updates && inWarp && now.Op == Write && earlier.Op == Write && earlier.step == now.step: // also when they run in step
		r.Kind = LostUpdate
	case inWarp && (earlier.step < now.step || earlier.step == now.step && !earlier.Op.Reads()):
		r.Kind = InStep
	case now.Op > Write && earlier.Op > Write:
		if r.Kind = Suspected; b.informed {
			return
		}
	case updates:
		r.Kind = LostUpdate
	case inWarp:
		r.Kind = OutOfStep
	}
	if !peeks {
		b.report(r)
	} else if !slices.ContainsFunc(b.peeked, func(p Report) bool {
		return p.Kind == r.Kind && p.Access.Site == now.Site && p.Other.Site == earlier.Site
	}) {
		b.peeked = append(b.peeked, r)
	}
}
