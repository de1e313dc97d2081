package race

// globalCells is the size of a table by address. An access may push another's cell out, which can only hide a race.
const globalCells = 1 << 16

// globalCell holds the latest accesses that start at one address of global memory.
type globalCell struct {
	address     uint64
	write, read Access
	// Each is set if the access's block may have been waiting for another.
	writeInformed, readInformed bool
	// stale is set if nothing ordered the read after the write.
	stale bool
}

// accessGlobal is sure only of an update that is lost. Many correct programs read what another thread may be
// writing, as a search does with the nodes that it has visited.
func (b *Block) accessGlobal(a *Access, e *Event) {
	// Neighbours stay near each other, and buffers that are equally aligned are kept apart.
	c := &b.global[(e.Address>>2+(e.Address>>18<<2|e.Address&3)*0x9e3779b1)%globalCells]
	if c.address != e.Address || max(c.write.time, c.read.time) < b.Launch.began {
		*c = globalCell{address: e.Address}
	}
	report := func(kind Kind, other *Access) {
		b.add(Report{Kind: kind, Access: *a, Other: *other, Address: e.Address, Bytes: uint64(e.Bytes)})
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
			report(Suspected, &c.read)
		}
		c.write, c.writeInformed = *a, b.informed
	}
	// An atomic operation that changes nothing is a way to read.
	b.informed = b.informed || a.Op == VolatileRead || a.Op == AtomicSwap || a.Op.Atomic() && !e.Changed
}

// races reports whether nothing can have ordered an earlier access before what a thread does now. Blocks may run at
// once, and their logs then come in any order. So of two blocks it is only asked whether either may have waited.
func (b *Block) races(earlier *Access, informed bool, rank uint16) bool {
	if earlier.Block != b.index {
		return earlier.time != 0 && !informed && !b.informed
	}
	return !b.ordered(earlier, rank)
}
