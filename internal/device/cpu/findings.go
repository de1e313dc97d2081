package cpu

import (
	"encoding/binary"
	"slices"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/cpu/race"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

func opOf(op race.Op) driver.Op {
	switch {
	case op == race.Misaligned:
		return ""
	case op.Atomic(): // a load is how the device library begins most updates
		return driver.Atomic
	case op.Reads():
		return driver.Read
	}
	return driver.Write
}

func (c *checkedLaunch) accessOf(a race.Access, callers ...uint64) driver.Access {
	image := c.kernel.image
	place := image.place(append([]uint64{image.returnAddress(a.Site)}, callers...)...)
	return driver.Access{
		Op: opOf(a.Op), File: place.File, Line: place.Line,
		Block: coordinates(a.Block, c.traced.grid), Thread: coordinates(uint64(a.Thread), c.traced.block),
	}
}

// locate adds the shared array or the variable that an access was meant for. Checked mode knows its own buffers.
func (c *checkedLaunch) locate(f *driver.Finding, array *race.Array) {
	if array != nil {
		f.Space, f.Object = driver.SharedSpace, driver.Object{Name: array.Name, Base: array.Base, Bytes: int(array.Bytes)}
		return
	}
	f.Object = c.kernel.image.layout().variableNear(f.Address)
}

// badAccess describes the access that the block has paused at.
func (t *tracer) badAccess(c *checkedLaunch) *driver.Finding {
	bad := &t.state.bad
	f := &driver.Finding{
		Kind: driver.BadAddress, Address: bad.Address, Bytes: int(bad.Value),
		Access: c.accessOf(race.Access{Action: race.Action{Site: bad.Site, Thread: t.state.rank, Op: bad.Op}}, t.callers()...),
	}
	if _, inside := t.rangeOf(c, bad.Address, 1); inside && bad.Op == race.Misaligned {
		f.Kind = driver.Misaligned
	} else if inside && !bad.Op.Reads() && c.kernel.image.layout().isConstant(bad.Address) {
		f.Detail = "that memory is constant"
	}
	f.Block = t.state.blockIndex
	var array *race.Array
	if !c.memory.reserves(bad.Address) && !c.passes(bad.Address) {
		array = t.sharedNear(bad.Address, maxSharedDistance)
	}
	c.locate(f, array)
	return f
}

// maxSharedDistance is how far from a shared array an access can be, and still be taken as meant for it.
const maxSharedDistance = 1 << 20

// passes reports whether an argument points a little before an address. The host's heap can lie next to shared memory.
func (c *checkedLaunch) passes(address uint64) bool {
	for word := range slices.Chunk(unsafe.Slice(c.traced.args, c.traced.argBytes&^7), 8) {
		if address-binary.LittleEndian.Uint64(word) < maxSharedDistance {
			return true
		}
	}
	return false
}

var reportKinds = map[race.Kind]struct {
	kind   driver.FindingKind
	remedy string
}{
	race.MissingBarrier: {driver.DataRace, "put __syncthreads() between them"},
	race.LostUpdate:     {driver.DataRace, "an update is lost unless it is atomic, as with atomicAdd"},
	race.OutOfStep:      {driver.DataRace, "the lanes of a warp need not run in step, so put __syncwarp() between them"},
	race.InStep:         {driver.SuspectedRace, "it is right only while the lanes of a warp run in step, so put __syncwarp() between them"},
	race.Suspected:      {kind: driver.SuspectedRace},
	race.Unwritten:      {kind: driver.PoisonRead},
}

func (c *checkedLaunch) findingOf(r race.Report) driver.Finding {
	f := driver.Finding{Kind: reportKinds[r.Kind].kind, Detail: reportKinds[r.Kind].remedy, Access: c.accessOf(r.Access), Address: r.Address, Bytes: int(r.Bytes)}
	if r.Kind != race.Unwritten {
		f.Other = new(c.accessOf(r.Other))
	}
	c.locate(&f, r.Array)
	return f
}

// failureText matches what hiploader/cpu/barriers.h writes for an assertion or a trap.
var failureText = lazy.Regexp("(?s)^(?:assertion `(.*)` failed|trap) at (.*):(\\d+)$")

// finding is nil unless the worker has failed in a way that harms nothing but its launch.
func (w *workerState) finding() *driver.Finding {
	if w.failure != failedAssertion && w.failure != trapped {
		return nil
	}
	text := unix.ByteSliceToString(w.detail[:])
	f := &driver.Finding{Kind: driver.FailedAssertion, Access: driver.Access{Block: w.block, Thread: w.thread}}
	if w.failure == trapped {
		f.Kind = driver.Trap
	}
	if match := failureText().FindStringSubmatch(text); match != nil { // else it was cut short
		f.Detail, f.File = match[1], match[2]
		f.Line, _ = strconv.Atoi(match[3])
	}
	return f
}
