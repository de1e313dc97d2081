package reaper

import (
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/sys/procfs"
)

// children tracks which child processes of the reaper are plugins. A plugin is a
// subreaper too, so any other child is an orphan of a plugin that has ended.
type children struct {
	monitor *monitor

	forking sync.RWMutex // held for writing to tell orphans from plugins just forked
	plugins sync.Map     // by pid
	killing sync.Mutex
}

func newChildren() *children { return &children{monitor: newMonitor()} }

func (c *children) register(fork func() (pid int, err error)) error {
	c.forking.RLock()
	defer c.forking.RUnlock()
	pid, err := fork()
	if err == nil {
		c.plugins.Store(pid, true)
	}
	return err
}

// killOrphans kills and reaps every descendant of a plugin that has ended.
func (c *children) killOrphans(p *plugin) {
	c.plugins.Delete(p.pid)
	c.killing.Lock()
	defer c.killing.Unlock()
	// Killing an orphan makes orphans of its children, so repeat.
	for orphans := c.orphans(); len(orphans) > 0; orphans = c.orphans() {
		for _, pid := range orphans {
			_ = unix.Kill(-pid, unix.SIGKILL) // its group, if it leads one
			_ = unix.Kill(pid, unix.SIGKILL)
		}
		for _, pid := range orphans {
			_, _ = unix.Wait4(pid, nil, unix.WALL, nil) // if interrupted, it is found again
		}
	}
}

func (c *children) orphans() []int {
	candidates := c.unknownChildren(procfs.Processes())
	if len(candidates) == 0 {
		return nil
	}
	c.forking.Lock()
	defer c.forking.Unlock()
	return c.unknownChildren(candidates)
}

func (c *children) unknownChildren(pids []int) (children []int) {
	for _, pid := range pids {
		if _, isPlugin := c.plugins.Load(pid); !isPlugin && isChild(pid) {
			children = append(children, pid)
		}
	}
	return children
}

// isChild asks waitid first, which is much cheaper than /proc but also accepts a traced descendant.
func isChild(pid int) bool {
	var info unix.Siginfo
	if unix.Waitid(unix.P_PID, pid, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WALL, nil) != nil {
		return false
	}
	parent, _ := procfs.Parent(pid)
	return parent == os.Getpid()
}
