package cpu

import (
	"sync/atomic"
	"time"

	"github.com/hiploader/hiploader/hip/driver"
)

// Stalled is set while a launch seems to be waiting for blocks that have not started.
// A plugin moves it to memory that it shares, since its host ends a hang by killing it.
var Stalled = new(atomic.Bool)

// stall notices a launch whose running blocks wait in loops, while no other block gets to start.
// Long work looks the same, so this only explains a timeout.
type stall struct {
	nextBlock uint64
	since     time.Time
	reported  bool
}

func (s *stall) observe(launch *launchState, began time.Time) {
	next := atomic.LoadUint64(&launch.nextBlock)
	switch {
	case next != s.nextBlock || began.After(s.since):
		s.clear()
		s.nextBlock, s.since = next, time.Now()
	case time.Since(s.since) > stalled && atomic.LoadUint32(&launch.yielded) != 0:
		Stalled.Store(true)
		s.reported = true
	}
}

func (s *stall) clear() {
	if s.reported {
		Stalled.Store(false)
	}
	s.reported = false
}

// ExplainStall adds to a timeout what [Stalled] meant at that time.
func ExplainStall(fault *driver.Fault, stalled bool) *driver.Fault {
	if fault == nil || fault.Kind != driver.Timeout || !stalled {
		return fault
	}
	explained := *fault
	explained.Message += "; blocks may be waiting for one that has not started, and cannot until they end (launch fewer blocks, or cooperatively)"
	return &explained
}
