package checked

import (
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
)

// TrailBytes is the size of a trail: memory that describes the latest launch. A
// bad pointer on the CPU device ends the process, so where checked mode runs in
// that process, only such memory can tell another one what to blame.
const TrailBytes = int(unsafe.Sizeof(trail{}))

type trail struct {
	label   [256]byte
	buffers [32]trailBuffer
}

type trailBuffer struct {
	position, bytes int64
	ptr             uint64
	from, to        uint64 // its slot, with the nearer half of each fence
}

func trailIn(memory []byte) *trail { return (*trail)(unsafe.Pointer(&memory[:TrailBytes][0])) }

func (d *device) leaveTrail() {
	if d.trail == nil {
		return
	}
	var t trail
	copy(t.label[:], d.suspect.Function.Label)
	buffers := t.buffers[:0]
	for position, s := range d.argumentsIn(d.slots) {
		if len(buffers) < cap(buffers) {
			buffers = append(buffers, trailBuffer{int64(position), int64(s.bytes), uint64(s.ptr), s.start(), s.start() + uint64(s.mapped+2*s.margin)})
		}
	}
	*trailIn(d.trail) = t
}

// BlameByTrail gives the fault of a process that crashed in a kernel what
// checked mode would have added. The trail may be blank, or hold any bytes.
func BlameByTrail(fault *driver.Fault, memory []byte) {
	if fault.Kind != driver.OutOfBounds || fault.Signal == "" {
		return
	}
	t := trailIn(memory)
	label := strings.ToValidUTF8(unix.ByteSliceToString(t.label[:]), "")
	if label == "" {
		return
	}
	for _, b := range t.buffers {
		if fault.Address != nil && *fault.Address >= b.from && *fault.Address < b.to {
			fault.Message = "access " + outside(int(b.position), int(*fault.Address-b.ptr), int(b.bytes))
			break
		}
	}
	fault.Launches, fault.Message = []string{label}, label+": "+fault.Message
}
