package cpu

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sys/spin"
)

// maxConcurrentLaunches bounds the threads and stacks of a program with many streams.
const maxConcurrentLaunches = 16

// scheduler holds what the streams share. Each runs its own work, so none waits for another's.
type scheduler struct {
	cores   int
	checker *checker     // nil unless checks have been started
	copying sync.RWMutex // read-locked by a copy on its caller's goroutine, so that Close waits for it

	mu        sync.Mutex
	queues    map[driver.Stream]*queue
	events    map[driver.Event]*record
	handles   uint64
	teams     []*team
	idleTeams []*team
	teamFreed sync.Cond
	unused    []func() error // releases that wait for an abandoned kernel; see whenUnused

	busyQueues atomic.Int64
	stop       atomic.Uint32 // read by running kernels
	failure    atomic.Pointer[error]
	failed     chan struct{}
}

func (s *scheduler) init(cores int) {
	s.cores, s.teamFreed.L = cores, &s.mu
	s.queues, s.events, s.failed = map[driver.Stream]*queue{}, map[driver.Event]*record{}, make(chan struct{})
}

// err is why the device no longer works, or nil.
func (s *scheduler) err() error {
	if failure := s.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// fail ends every wait, and stops running kernels between their blocks.
func (s *scheduler) fail(err error) {
	if s.failure.CompareAndSwap(nil, &err) {
		s.stop.Store(1)
		s.mu.Lock()
		for _, t := range s.teams {
			t.abandoned.Store(1)
		}
		s.mu.Unlock()
		close(s.failed)
	}
}

// run returns once the launches have ended, or the device has failed.
func (s *scheduler) run(launches ...driver.Launch) {
	t := s.takeTeam()
	for i := 0; i < len(launches) && s.err() == nil; i++ {
		if err := t.run(&launches[i]); err != nil {
			s.fail(err)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idleTeams = append(s.idleTeams, t)
	s.teamFreed.Signal()
}

func (s *scheduler) takeTeam() *team {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.idleTeams) == 0 {
		if len(s.teams) < maxConcurrentLaunches {
			t := &team{cores: s.cores, stop: &s.stop, checker: s.checker, spinner: spin.Spinner{Budget: logReadTime}}
			s.teams = append(s.teams, t)
			return t
		}
		s.teamFreed.Wait()
	}
	last := len(s.idleTeams) - 1
	t := s.idleTeams[last]
	s.idleTeams = s.idleTeams[:last]
	return t
}

// releaseTeams needs every queue to be idle.
func (s *scheduler) releaseTeams() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.idleTeams {
		err = errors.Join(err, t.release())
	}
	return err
}

// whenUnused calls release at once, or, if a kernel is still running on a device
// that has failed, when that kernel ends. Taking its memory or code away any
// sooner would crash the process.
func (s *scheduler) whenUnused(release func() error) error {
	s.mu.Lock()
	abandoned := s.err() != nil && s.busyQueues.Load() > 0
	if abandoned {
		s.unused = append(s.unused, release)
	}
	s.mu.Unlock()
	if abandoned {
		return nil
	}
	return release()
}

// queueIdle is called when a queue has run out of work.
func (s *scheduler) queueIdle() {
	if s.busyQueues.Add(-1) > 0 || s.err() == nil {
		return
	}
	s.mu.Lock()
	unused := s.unused
	s.unused = nil
	s.mu.Unlock()
	for _, release := range unused {
		_ = release() // its caller has returned: there is nobody to tell
	}
}
