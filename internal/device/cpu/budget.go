package cpu

import (
	"hash/maphash"
	"sync"
	"time"

	"github.com/hiploader/hiploader/hip/driver"
)

// By default checks may take these times, which grow back with a share of the time that passes.
const (
	middleTime, repeatTime = 500 * time.Millisecond, 250 * time.Millisecond
	regrowth               = 0.08
)

// budget bounds the time that checks add by default. It never keeps a launch from checking its first and last
// blocks, unless that exactly repeats an earlier one. Those of repeats have time that no other blocks can spend.
type budget struct {
	mu              sync.Mutex
	middle, repeats time.Duration // used
	at              time.Time
}

// grant says whether a repeat may check its ends, and for how long a launch may check in all. It leaves half for later launches.
func (b *budget) grant() (repeat bool, checking time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	regrown := time.Duration(regrowth * float64(now.Sub(b.at)))
	b.middle, b.repeats, b.at = max(0, b.middle-regrown), max(0, b.repeats-regrown), now
	return b.repeats < repeatTime, (middleTime - b.middle) / 2
}

func (b *budget) spend(isNew bool, ends, middle time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.middle += middle; isNew {
		b.middle += ends
	} else {
		b.repeats += ends
	}
}

var launchSeed = maphash.MakeSeed()

// isNew reports whether a launch differs from the kernel's recent ones in its shape or its arguments.
func (k *checkedKernel) isNew(l *driver.Launch) bool {
	hash := maphash.Bytes(launchSeed, l.Args) ^ maphash.Comparable(launchSeed, [...]driver.Dim3{l.Grid, l.Block, {X: l.SharedBytes}})
	return k.recent[hash%uint64(len(k.recent))].Swap(hash) != hash
}
