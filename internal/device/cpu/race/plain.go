package race

import "github.com/hiploader/hiploader/hip/driver"

// recordPlain is a shorter way through [Block.access] for most accesses: a Read or a Write that can conflict
// with nothing. It reports false, and changes nothing, if there may be more to judge.
func (b *Block) recordPlain(t *thread, e *Event) bool {
	a := Access{time: b.now, Block: b.index, Action: Action{Site: e.Site, Thread: e.Thread, Op: e.Op}}
	if array := b.arrayAt(e.Address); array != nil {
		offset := e.Address - array.Base
		if e.Op != Read || e.Bytes != 4 || offset%4 != 0 || array.shift != 2 {
			return false
		}
		c := &array.cells[offset/4]
		if written := max(c.write.time, c.update.time); written < b.began || written >= b.barrier {
			return false
		}
		a.step, t.loaded = t.nextStep(), 0
		b.keepOtherRead(c, e.Thread)
		c.read = a
		return true
	}

	c := b.cell(e.Address)
	switch {
	case e.Op == Read && uint8(e.Value) == driver.Poison:
		return false
	case !b.holds(c, e.Address):
		*c = globalCell{address: e.Address}
	case c.write.time != 0, e.Op == Write && (c.read.Thread != e.Thread || c.read.Block != b.index):
		return false
	}
	if t.loaded = 0; e.Op == Read {
		c.read, c.readInformed = a, b.informed
	} else if e.Changed {
		c.write, c.writeInformed = a, b.informed
	}
	b.mark(t, e)
	return true
}
