package cpu

import (
	"hash/maphash"
	"sync"
	"time"

	"github.com/hiploader/hiploader/hip/driver"
)

// By default checks may take checkTime, which grows back with a share of the time that they do not take.
const checkTime, checkShare = 600 * time.Millisecond, 0.1

// budget bounds the time that checks add by default. It never keeps a launch from checking its first and last
// blocks, unless that exactly repeats an earlier one.
type budget struct {
	mu   sync.Mutex
	used time.Duration
	at   time.Time
}

// grant is how long a launch may spend on checks. It leaves half for the launches after it, and repeats
// leave half of the whole for launches that are new.
func (b *budget) grant(isNew bool) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	if b.used > 0 {
		b.used = max(0, b.used-time.Duration(checkShare*float64(now.Sub(b.at))))
	}
	if b.at = now; isNew {
		return (checkTime - b.used) / 2
	}
	return checkTime/2 - b.used
}

func (b *budget) spend(took time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.used += time.Duration(float64(took) * (1 + checkShare))
}

var launchSeed = maphash.MakeSeed()

// isNew reports whether a launch differs from the kernel's recent ones in its shape or its arguments.
func (k *checkedKernel) isNew(l *driver.Launch) bool {
	hash := maphash.Bytes(launchSeed, l.Args) ^ maphash.Comparable(launchSeed, [...]driver.Dim3{l.Grid, l.Block, {X: l.SharedBytes}})
	return k.recent[hash%uint64(len(k.recent))].Swap(hash) != hash
}
