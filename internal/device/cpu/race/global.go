package race

import "slices"

// globalCells is the size of a table by address. An access may push another's cell out, which can only hide a race.
// It is made a page at a time: all at once, it would start a garbage collection in a process that runs one small kernel.
const globalCells, pageCells = 1 << 16, 1 << 8

// globalCell holds the latest accesses that start at one address of global memory.
type globalCell struct {
	address     uint64
	write, read Access
	// Each is set if the access's block may have been waiting for another.
	writeInformed, readInformed bool
	// stale is set if nothing ordered the read after the write.
	stale bool
}

// cell is the one for an address. Neighbours stay near each other, and buffers that are equally aligned are kept apart.
func (l *Launch) cell(address uint64) *globalCell {
	index := (address>>2 + (address>>18<<2|address&3)*0x9e3779b1) % globalCells
	page := &l.global[index/pageCells]
	if *page == nil {
		*page = new([pageCells]globalCell)
		clear((*page)[:]) // fresh memory that is read first faults twice
	}
	return &(*page)[index%pageCells]
}

// holds reports whether a cell has this launch's accesses to an address.
func (l *Launch) holds(c *globalCell, address uint64) bool {
	return c.address == address && max(c.write.time, c.read.time) >= l.began
}

// accessGlobal is sure only of an update that is lost, and of lanes that count on running in step. Many correct programs read what another thread may be
// writing, as a search does with the nodes that it has visited.
func (b *Block) accessGlobal(a *Access, e *Event) {
	c := b.cell(e.Address)
	if !b.holds(c, e.Address) {
		*c = globalCell{address: e.Address}
	}
	report := func(kind Kind, other *Access) {
		b.report(Report{Kind: kind, Access: *a, Other: *other, Address: e.Address, Bytes: uint64(e.Bytes)})
	}
	if e.Bytes >= 4 && (a.Op.Reads() || a.Op == AtomicUpdate) && c.write.time == 0 && readsPoison(e) {
		report(Unwritten, a)
	}
	switch {
	case a.Op.Reads():
		c.stale = b.races(&c.write, c.writeInformed, a.Thread)
		if c.read, c.readInformed = *a, b.informed; c.stale && a.Op == Read && c.write.Op == Write {
			report(Suspected, &c.write)
		}
	case !e.Changed:
	default:
		racesWrite := b.races(&c.write, c.writeInformed, a.Thread)
		updates := !a.Op.Atomic() && c.read.Thread == a.Thread && c.read.Block == b.index && c.read.time >= b.barrier &&
			(c.stale && c.read.time > c.write.time || racesWrite && c.read.time < c.write.time)
		switch {
		case updates && a.Op == Write && c.read.Op == Read && c.write.Op != VolatileWrite:
			report(LostUpdate, &c.write)
		case updates && !b.informed, racesWrite && (c.write.Op == Write || a.Op == Write && c.write.Op != AtomicSwap):
			report(Suspected, &c.write)
		case a.Op == Write && c.read.Op == Read && b.races(&c.read, c.readInformed, a.Thread):
			kind := Suspected
			if b.expectedInStep(&c.read, a, e.Address) {
				kind = OutOfStep
			}
			report(kind, &c.read)
		}
		c.write, c.writeInformed = *a, b.informed
	}
	b.mark(&b.threads[a.Thread], e)
	// An atomic operation that changes nothing is a way to read.
	b.informed = b.informed || a.Op == VolatileRead || a.Op == AtomicSwap || a.Op.Atomic() && !e.Changed
}

// maxMarks is how many of a thread's accesses to global memory are kept, from when it last met other lanes.
const maxMarks = 16

type mark struct {
	address, time uint64
	site          uint32
}

func (b *Block) mark(t *thread, e *Event) {
	if t.marks < maxMarks {
		b.marks[e.Thread][t.marks] = mark{e.Address, b.now, e.Site}
		t.marks++
	}
}

// expectedInStep reports whether an earlier read would have seen a write, had the lanes of their warp run in step:
// the reader had passed that same store. A writer that has looked at the old value may just be doing work twice.
func (b *Block) expectedInStep(read, write *Access, address uint64) bool {
	if read.Block != b.index || !b.sameWarp(read.Thread, write.Thread) {
		return false
	}
	marksOf := func(rank uint16) []mark { return b.marks[rank][:b.threads[rank].marks] }
	own := marksOf(write.Thread)
	return len(own) < maxMarks && !slices.ContainsFunc(own, func(m mark) bool { return m.site == write.Site || m.address == address }) &&
		slices.ContainsFunc(marksOf(read.Thread), func(m mark) bool { return m.site == write.Site && m.time < read.time })
}

// races reports whether nothing can have ordered an earlier access before what a thread does now. Blocks may run at
// once, and their logs then come in any order. So of two blocks it is only asked whether either may have waited.
func (b *Block) races(earlier *Access, informed bool, rank uint16) bool {
	if earlier.Block != b.index {
		return earlier.time != 0 && !informed && !b.informed
	}
	return !b.ordered(earlier, rank)
}
