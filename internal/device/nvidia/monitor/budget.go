package monitor

import (
	"bytes"
	"context"
	"math/bits"
	"time"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/ptxcheck/layout"
)

// Under SanitizeAuto each kernel has an allowance of time for tracing, which grows back slowly.
const (
	allowance = 200 * time.Millisecond
	// leastBudget is what must be left for a launch to trace at all.
	leastBudget = 10 * time.Millisecond
	// regrowth is how much time must pass for each unit that comes back.
	regrowth = 32
	// smallLaunch is the most blocks of a launch that traces even if it repeats the one before.
	smallLaunch = 64
)

// kernel is what is remembered of one between its launches.
type kernel struct {
	layout.Kernel
	left     time.Duration
	counted  time.Time // when left was last brought up to date
	previous driver.Launch
	repeats  uint // how many launches in a row were like previous

	launched, saidPartial bool
}

func newKernel(description layout.Kernel) *kernel {
	return &kernel{Kernel: description, left: allowance, counted: time.Now()}
}

func count(d driver.Dim3) int64 { return int64(d.X) * int64(d.Y) * int64(d.Z) }

// budgetFor is how long a launch may trace. Of a large one that is repeated, only runs 1, 2, 4, 8 and so on do.
func (k *kernel) budgetFor(l *driver.Launch) time.Duration {
	now, p := time.Now(), &k.previous
	k.left, k.counted = min(k.left+now.Sub(k.counted)/regrowth, allowance), now
	if l.Grid != p.Grid || l.Block != p.Block || l.SharedBytes != p.SharedBytes || !bytes.Equal(l.Args, p.Args) {
		k.previous, k.repeats = driver.Launch{Grid: l.Grid, Block: l.Block, SharedBytes: l.SharedBytes, Args: bytes.Clone(l.Args)}, 0
	}
	if k.repeats++; k.left < leastBudget || count(l.Grid) > smallLaunch && bits.OnesCount(k.repeats) != 1 {
		return 0
	}
	return k.left
}

// charge takes the time of a launch that has traced. One that found a fault is free, so that the next finds it again.
func (m *Monitor) charge(ctx context.Context, l *launch, faulted bool) {
	if faulted {
		l.repeats = 0
	} else if l.traces && m.level != driver.SanitizeAll {
		took, _ := m.dev.Elapsed(ctx, m.began, m.ended) // fails only if the launch has not run
		l.left = max(l.left-took, 0)
	}
}
