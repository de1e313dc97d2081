package checked

import (
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
)

// LaunchRecordBytes is the size of a launch record, which describes the latest launch in memory that is
// shared with the host. A bad pointer on the CPU device kills the process, so if checked mode runs in that
// process, the host has only this record to go on.
const LaunchRecordBytes = int(unsafe.Sizeof(launchRecord{}))

type launchRecord struct {
	label   [256]byte
	buffers [32]recordedBuffer
}

type recordedBuffer struct {
	position, bytes int64
	ptr             uint64
	from, to        uint64 // the range of its slot, with the nearer half of each fence
}

func recordIn(memory []byte) *launchRecord {
	return (*launchRecord)(unsafe.Pointer(&memory[:LaunchRecordBytes][0]))
}

func (d *device) recordLaunch() {
	if d.LaunchRecord == nil {
		return
	}
	var r launchRecord
	copy(r.label[:], strings.Join(d.suspects(), " or "))
	buffers := r.buffers[:0]
	for position, s := range d.argumentsIn(d.slots) {
		if len(buffers) < cap(buffers) {
			buffers = append(buffers, recordedBuffer{int64(position), int64(s.bytes), uint64(s.ptr), s.start(), s.start() + uint64(s.mapped+2*s.margin)})
		}
	}
	*recordIn(d.LaunchRecord) = r
}

// HoldsLaunch reports whether any launch has been recorded in memory.
func HoldsLaunch(memory []byte) bool { return recordIn(memory).label[0] != 0 }

// BlameRecordedLaunch adds the kernel and the argument to the fault of a process that crashed in a kernel.
// The launch record in memory may be blank, or hold any bytes.
func BlameRecordedLaunch(fault *driver.Fault, memory []byte) {
	if fault.Kind != driver.OutOfBounds || fault.Signal == "" {
		return
	}
	r := recordIn(memory)
	label := strings.ToValidUTF8(unix.ByteSliceToString(r.label[:]), "")
	if label == "" {
		return
	}
	for _, b := range r.buffers {
		if fault.Address != nil && *fault.Address >= b.from && *fault.Address < b.to {
			fault.Message = badAccess(fault, outside(int(b.position), int(*fault.Address-b.ptr), int(b.bytes)))
			break
		}
	}
	fault.Launches, fault.Message = []string{label}, label+": "+fault.Message
}
