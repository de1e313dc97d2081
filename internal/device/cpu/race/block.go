package race

import (
	"math"
	"math/bits"
	"slices"

	"github.com/hiploader/hiploader/hip/driver"
)

// maxReports bounds those of one launch that are not sure.
const maxReports = 16

// Launch holds what the blocks of a launch share. It can serve one launch after another. The caller
// must not use it, or any of its Blocks, from two goroutines at once.
type Launch struct {
	// Reports has one that is sure, which may explain all others, or else those that are not.
	Reports []Report

	warpSize    uint16
	warpShift   int
	cooperative bool
	sameLine    func(a, b uint32) bool
	now, began  uint64
	global      [globalCells / pageCells]*[pageCells]globalCell
}

// Begin forgets earlier launches. sameLine compares two sites.
func (l *Launch) Begin(warpSize int, cooperative bool, sameLine func(a, b uint32) bool) {
	l.now++
	l.began, l.Reports = l.now, l.Reports[:0]
	l.warpSize, l.warpShift = uint16(warpSize), bits.TrailingZeros(uint(warpSize))
	l.cooperative, l.sameLine = cooperative, sameLine
}

// Failed reports whether a race is sure.
func (l *Launch) Failed() bool { return len(l.Reports) > 0 && l.Reports[0].Kind.Sure() }

func (l *Launch) add(r Report) {
	repeats := func(earlier Report) bool { return earlier.Kind == r.Kind && earlier.Access.Site == r.Access.Site }
	switch {
	case l.Failed():
	case r.Kind.Sure():
		l.Reports = append(l.Reports[:0], r)
	case len(l.Reports) < maxReports && !slices.ContainsFunc(l.Reports, repeats):
		l.Reports = append(l.Reports, r)
	}
}

// Block follows one block at a time.
type Block struct {
	*Launch
	// Arrays is the shared memory. It must not change within a launch.
	Arrays []Array

	index    uint64
	began    uint64
	barrier  uint64 // the time of the last one
	barriers uint32
	threads  []thread
	marks    [][maxMarks]mark // by thread
	released [32]uint64       // when each warp last stored something that another could wait for
	latest   release
	// informed is set once the block may have learnt of another's progress.
	informed bool

	outOfStep *Report  // it is held back, as a race between warps says more
	peeks     []uint32 // the sites of reads that an atomic operation on the same address has followed
	peeked    []Report // reads of what is updated atomically, which are races unless they prove to be peeks
}

// thread holds the times at which one last did each thing.
type thread struct {
	met, yielded, released uint64
	acquired               uint64 // the latest release by another thread that this one may have seen

	barriers uint32
	step     uint8
	marks    uint8
	waking   bool   // its exchange has ended, and it has not run since
	fenced   bool   // its last event was a fence
	loaded   uint64 // the address of its last access, if that was an atomic load
}

func (t *thread) nextStep() uint8 {
	t.step = min(t.step, math.MaxUint8-1) + 1
	return t.step
}

// release is the latest release, and the latest before it by another thread.
type release struct {
	thread       uint16
	time, before uint64
}

// Begin starts on the block at an index of the launch's grid.
func (b *Block) Begin(l *Launch, index uint64, threads int) {
	l.now++
	b.threads = slices.Grow(b.threads[:0], threads)[:threads]
	clear(b.threads)
	*b = Block{Launch: l, Arrays: b.Arrays, threads: b.threads, marks: slices.Grow(b.marks[:0], threads)[:threads], index: index, began: l.now, barrier: l.now}
}

// End reports what had to wait for the whole log.
func (b *Block) End() {
	for _, r := range b.peeked {
		read := r.Access
		if read.Op != Read {
			read = r.Other
		}
		if !slices.Contains(b.peeks, read.Site) && !slices.ContainsFunc(b.peeks, func(site uint32) bool { return b.sameLine(site, read.Site) }) {
			b.report(r)
		}
	}
	if b.outOfStep != nil {
		b.add(*b.outOfStep)
	}
}

func (b *Block) report(r Report) {
	if r.Kind != OutOfStep {
		b.add(r)
	} else if b.outOfStep == nil {
		b.outOfStep = new(r)
	}
}

// Add takes the next part of the block's log.
func (b *Block) Add(events []Event) {
	for i := range events {
		e := &events[i]
		t := &b.threads[e.Thread]
		b.now++
		if e.Op <= Write && !t.fenced && b.recordPlain(t, e) {
			continue
		}
		switch e.Op {
		case Fence:
			t.fenced, b.informed = true, true
		case Gate:
			b.acquire(e.Thread)
			b.release(e.Thread)
		case AfterExchange:
			b.meet(e.Thread, e.Value)
		case AfterBarrier:
			if t.barriers++; t.barriers > b.barriers {
				b.barrier, b.barriers = b.now, t.barriers
				b.informed = b.informed || b.cooperative
			}
			t.step, t.marks = 0, 0
		case AfterTurn:
			t.yielded = b.now
		default:
			b.access(t, e)
		}
	}
}

// meet orders the lanes of an exchange, when the first of them goes on.
func (b *Block) meet(rank uint16, lanes uint64) {
	if own := &b.threads[rank]; !own.waking {
		warp := b.threads[rank>>b.warpShift<<b.warpShift:]
		var acquired uint64
		for rest := lanes; rest != 0; rest &= rest - 1 {
			acquired = max(acquired, warp[bits.TrailingZeros64(rest)].acquired)
		}
		for rest := lanes; rest != 0; rest &= rest - 1 {
			lane := &warp[bits.TrailingZeros64(rest)]
			lane.met, lane.acquired, lane.step, lane.marks, lane.waking = b.now, acquired, 0, 0, true
		}
	}
	b.threads[rank].waking = false
}

func (b *Block) acquire(rank uint16) {
	if b.threads[rank].acquired = b.latest.time; b.latest.thread == rank {
		b.threads[rank].acquired = b.latest.before
	}
}

func (b *Block) release(rank uint16) {
	if b.latest.thread != rank {
		b.latest.thread, b.latest.before = rank, b.latest.time
	}
	b.latest.time, b.threads[rank].released, b.released[rank>>b.warpShift] = b.now, b.now, b.now
}

func (b *Block) sameWarp(x, y uint16) bool { return x^y < b.warpSize }

// ordered reports whether an earlier access of this block surely or possibly comes before what a thread does now.
func (b *Block) ordered(earlier *Access, rank uint16) bool {
	return earlier.time < b.barrier || earlier.Thread == rank || b.synchronised(earlier, rank)
}

func (b *Block) synchronised(earlier *Access, rank uint16) bool {
	own, other := &b.threads[rank], &b.threads[earlier.Thread]
	if own.met > earlier.time && b.sameWarp(earlier.Thread, rank) {
		return true
	}
	return own.acquired > earlier.time &&
		(other.released > earlier.time || other.met > earlier.time && b.released[earlier.Thread>>b.warpShift] > earlier.time)
}

// waited reports whether a read was part of a loop that waits for the write.
func (b *Block) waited(read *Access) bool { return b.threads[read.Thread].yielded > read.time }

func (b *Block) access(t *thread, e *Event) {
	a := Access{time: b.now, Block: b.index, Action: Action{Site: e.Site, Thread: e.Thread, Op: e.Op}}
	switch {
	case t.fenced && e.Op <= Write: // as when a flag is set, or read with __ldcg
		a.Op += VolatileRead
	case e.Op == AtomicSwap && t.loaded == e.Address: // as the device library adds floats
		a.Op = AtomicUpdate
	}
	if t.fenced, t.loaded = false, 0; e.Op == AtomicLoad {
		t.loaded = e.Address
	}

	learns := a.Op != VolatileWrite && a.Op != AtomicStore
	if array := b.arrayAt(e.Address); array != nil {
		learns = learns && (e.Op != VolatileRead || b.writtenSinceBarrier(array, e))
		a.step = t.nextStep()
		b.accessShared(array, &a, e)
	} else {
		b.accessGlobal(&a, e)
	}
	if a.Op > Write {
		if learns {
			b.acquire(a.Thread)
		}
		if !a.Op.Reads() {
			b.release(a.Thread)
		}
	}
}

// readsPoison takes the first word of a large access for all of it.
func readsPoison(e *Event) bool {
	const poison = driver.Poison * 0x0101010101010101
	if e.Bytes > 8 || e.Bytes > 4 && e.Bytes < 8 {
		return uint32(e.Value) == poison>>32
	}
	return e.Value == poison>>(64-8*uint64(e.Bytes))
}
