package reaper

import (
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/sys/procfs"
)

// family knows which of the reaper's children are plugins. A plugin adopts its
// own orphans while it lives, so any other child is a stray of one that ended.
type family struct {
	memory *memoryWatch

	births  sync.RWMutex // held for writing to tell strays from newborn plugins
	plugins sync.Map     // by pid
	sweep   sync.Mutex
}

func newFamily() *family { return &family{memory: newMemoryWatch()} }

func (f *family) register(fork func() (pid int, err error)) error {
	f.births.RLock()
	defer f.births.RUnlock()
	pid, err := fork()
	if err == nil {
		f.plugins.Store(pid, true)
	}
	return err
}

// bury kills and reaps all that an ended plugin started.
func (f *family) bury(p *plugin) {
	f.plugins.Delete(p.pid)
	f.sweep.Lock()
	defer f.sweep.Unlock()
	// The children of each generation become the next.
	for strays := f.strays(); len(strays) > 0; strays = f.strays() {
		for _, pid := range strays {
			_ = unix.Kill(-pid, unix.SIGKILL) // its group, if it leads one
			_ = unix.Kill(pid, unix.SIGKILL)
		}
		for _, pid := range strays {
			_, _ = unix.Wait4(pid, nil, unix.WALL, nil) // if interrupted, it is found again
		}
	}
}

func (f *family) strays() []int {
	candidates := f.unknownChildren(procfs.Processes())
	if len(candidates) == 0 {
		return nil
	}
	f.births.Lock()
	defer f.births.Unlock()
	return f.unknownChildren(candidates)
}

func (f *family) unknownChildren(pids []int) (children []int) {
	for _, pid := range pids {
		if _, isPlugin := f.plugins.Load(pid); !isPlugin && isChild(pid) {
			children = append(children, pid)
		}
	}
	return children
}

// isChild is much cheaper than reading the process's parent from /proc.
func isChild(pid int) bool {
	var info unix.Siginfo
	return unix.Waitid(unix.P_PID, pid, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WALL, nil) == nil
}
