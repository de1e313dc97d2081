// Package spin waits for a word of shared memory to change: first by spinning, which reacts soonest, and
// then by sleeping on a futex.
package spin

import (
	"math"
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// After this many spins in a row have timed out, the other side probably has no core, and spinning stops.
	maxMisses = 3
	// One spin in this many is then still tried, to notice when it has a core again.
	trialInterval = 16

	costOfSleeping = 25 * time.Microsecond

	checksPerClockReading = 64
	// Letting other goroutines run is too slow to do sooner than this.
	yieldAfter = 30 * time.Microsecond
)

// Spinner spins for up to Budget, and stops doing so while that does not help. It never calls sched_yield,
// which would hand a busy neighbour a whole time slice.
type Spinner struct {
	Budget time.Duration
	// Cores, if set, is how many goroutines can spin at once before they must let others run.
	Cores    int32
	spinning atomic.Int32
	misses   atomic.Uint32
}

// Budget is how long to spin for a device. If its kernels or the other process need the cores, that is
// only about as long as sleeping would cost.
func Budget(deviceUsesCPU bool) time.Duration {
	if deviceUsesCPU || runtime.NumCPU() < 4 {
		return costOfSleeping
	}
	return time.Millisecond
}

// Until spins until ready is true or the budget is spent, and reports whether ready was true.
func (s *Spinner) Until(ready func() bool) bool {
	if ready() {
		return true
	}
	misses := s.misses.Load()
	if misses < maxMisses || misses%trialInterval == 0 {
		if s.spin(ready) {
			if misses != 0 {
				s.misses.Store(0)
			}
			return true
		}
	}
	s.misses.Add(1)
	return false
}

// Briefly spins for something that needs no core, for about as long as sleeping would cost.
func Briefly(ready func() bool) { (&Spinner{Budget: costOfSleeping}).Until(ready) }

func (s *Spinner) spin(ready func() bool) bool {
	s.spinning.Add(1)
	defer s.spinning.Add(-1)
	for start := time.Now(); ; {
		for range checksPerClockReading {
			if ready() {
				return true
			}
		}
		switch spun := time.Since(start); {
		case spun > s.Budget:
			return false
		case spun > yieldAfter && s.Cores > 0 && s.spinning.Load() >= s.Cores:
			runtime.Gosched()
		}
	}
}

// Backoff is how long to sleep between polls of work that has run that long:
// little enough to add well under 1% to long work.
func Backoff(waited time.Duration) time.Duration {
	return min(max(waited/256, 10*time.Microsecond), 2*time.Millisecond)
}

// Nap sleeps for less than the millisecond to which time.Sleep rounds up.
func Nap(d time.Duration) {
	timeout := unix.NsecToTimespec(int64(d))
	_ = unix.Nanosleep(&timeout, nil) // an early end only means an early poll
}

// WakeOnTime keeps Linux from adding up to 50 us to each sleep of the calling thread.
func WakeOnTime() {
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(time.Microsecond), 0, 0, 0) // without it, polls are only later
}

const futexWait, futexWake = 0, 1

// Sleep blocks while word holds value, until a Wake from any process or the
// timeout. It may also return for no reason.
func Sleep(word *atomic.Uint32, value uint32, timeout time.Duration) {
	limit := unix.NsecToTimespec(int64(timeout))
	_, _, _ = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWait, uintptr(value), uintptr(unsafe.Pointer(&limit)), 0, 0)
}

// Wake ends every Sleep on word.
func Wake(word *atomic.Uint32) {
	_, _, _ = unix.RawSyscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), futexWake, math.MaxInt32)
}
