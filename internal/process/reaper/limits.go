package reaper

import (
	"cmp"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/process/crash"
	"github.com/hiploader/hiploader/internal/sys/procfs"
)

// Limits bounds what a process and all its descendants may use. Zero is the default.
type Limits struct {
	Memory    int64 // bytes in memory and in swap; by default most of what is free
	Scratch   int64 // bytes in the scratch folder
	Processes int   // at one time, not counting threads
}

// The defaults. That of the scratch folder is lower on a disk that has less free.
const (
	DefaultScratch   = 8 << 30
	DefaultProcesses = 1024
)

const (
	// fastestGrowth, in bytes a second, sets how soon a limit could be reached.
	fastestGrowth    = 4 << 30
	shortestPause    = 5 * time.Millisecond
	longestPause     = 250 * time.Millisecond
	longestFilePause = time.Second

	scanPause    = 100 * time.Millisecond
	scanLifetime = time.Second // after which an id may be another process's
)

func (l Limits) withDefaults(scratch string) Limits {
	if l.Memory <= 0 {
		l.Memory = defaultMemory()
	}
	if l.Scratch <= 0 {
		l.Scratch = DefaultScratch
		if disk := (unix.Statfs_t{}); unix.Statfs(scratch, &disk) == nil && disk.Bavail > 0 {
			l.Scratch = min(l.Scratch, int64(disk.Bavail)*disk.Bsize/10*8)
		}
	}
	l.Processes = cmp.Or(max(l.Processes, 0), DefaultProcesses)
	return l
}

// monitor kills a plugin whose process tree passes one of its Limits. The
// further the plugins are from their limits, the less often it polls.
type monitor struct {
	mu      sync.Mutex
	plugins map[*plugin]*usage
	timer   *time.Timer
	due     time.Time

	owners  map[int]int // for each process, the plugin it belongs to, or 0
	scanned time.Time
}

// usage is what was last measured of a plugin.
type usage struct {
	tree     []int
	forks    int // since the tree was listed
	files    fileUsage
	flooded  map[int]bool // descendants that bufferFloods has dealt with
	nextLook *time.Timer  // at its files
}

func newMonitor() *monitor {
	m := &monitor{plugins: map[*plugin]*usage{}}
	m.timer = time.AfterFunc(longestPause, m.poll)
	m.timer.Stop()
	return m
}

// add starts the tracer under the lock, so that no fork goes uncounted.
func (m *monitor) add(p *plugin, trace func() *crash.Tracer) {
	m.mu.Lock()
	defer m.mu.Unlock()
	p.tracer = trace()
	pause := pauseFor(min(p.limits.Memory, p.limits.Scratch), longestFilePause)
	m.plugins[p] = &usage{tree: []int{p.pid}, flooded: map[int]bool{}, nextLook: time.AfterFunc(pause, func() { m.pollFiles(p) })}
	m.schedule(p.limits.Memory)
}

func (m *monitor) remove(p *plugin) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if used := m.plugins[p]; used != nil {
		used.nextLook.Stop()
		delete(m.plugins, p)
	}
}

func pauseFor(headroom int64, longest time.Duration) time.Duration {
	seconds := min(float64(headroom)/fastestGrowth, longest.Seconds())
	return max(time.Duration(seconds*float64(time.Second)), shortestPause)
}

func (m *monitor) schedule(headroom int64) {
	pause := pauseFor(headroom, longestPause)
	if due := time.Now().Add(pause); m.due.IsZero() || due.Before(m.due) {
		m.due = due
		m.timer.Reset(pause)
	}
}

// poll checks the memory and the processes of every plugin.
func (m *monitor) poll() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.due = time.Time{}
	if len(m.plugins) > 0 && time.Since(m.scanned) >= scanPause {
		m.scanProcesses()
	}
	for p, used := range m.plugins {
		used.bufferFloods()
		if memory := p.memory(used.tree, used.files); memory > p.limits.Memory {
			m.kill(p, driver.MemoryExhausted, humanize.IBytes(uint64(p.limits.Memory))+" of memory", "--memory")
		} else {
			m.schedule(p.limits.Memory - memory)
		}
	}
}

// pollFiles measures without the lock, since a plugin can make that slow.
func (m *monitor) pollFiles(p *plugin) {
	m.mu.Lock()
	used, tree := m.plugins[p], []int(nil)
	if used != nil {
		tree = used.tree
	}
	m.mu.Unlock()
	began := time.Now()
	files := p.measureFiles(tree)
	cost := time.Since(began)

	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.plugins[p] == nil:
	case files.scratch > p.limits.Scratch:
		m.kill(p, driver.ScratchExhausted, humanize.IBytes(uint64(p.limits.Scratch))+" of scratch space", "--scratch")
	default:
		used.files = files
		headroom := p.limits.Memory - files.tmpfs - files.queued
		m.schedule(headroom)
		used.nextLook.Reset(max(pauseFor(min(headroom, p.limits.Scratch-files.scratch), longestFilePause), min(10*cost, longestFilePause), cost))
	}
}

// forked is called while the parent is stopped, so a fork bomb cannot outrun the count.
func (m *monitor) forked(p *plugin) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if used := m.plugins[p]; used != nil {
		if used.forks++; len(used.tree)+used.forks > p.limits.Processes {
			m.scanProcesses()
		}
	}
}

// scanProcesses lists each plugin's tree. It looks up only the processes that are new.
func (m *monitor) scanProcesses() {
	if time.Since(m.scanned) > scanLifetime {
		m.owners = nil
	}
	owners, trees := make(map[int]int, len(m.owners)), map[int][]int{}
	for _, pid := range procfs.Processes() {
		owner, known := m.owners[pid]
		if !known {
			owner = procfs.Branch(os.Getpid(), pid)
		}
		if owners[pid] = owner; owner != 0 && owner != pid {
			trees[owner] = append(trees[owner], pid)
		}
	}
	m.owners, m.scanned = owners, time.Now()
	for p, used := range m.plugins {
		used.tree, used.forks = append([]int{p.pid}, trees[p.pid]...), 0
		if len(used.tree) > p.limits.Processes {
			m.kill(p, driver.TooManyProcesses, fmt.Sprint(p.limits.Processes, " processes"), "--processes")
		}
	}
}

func (m *monitor) kill(p *plugin, kind driver.FaultKind, limit, flag string) {
	p.exceeded.Store(&driver.Fault{Kind: kind, Message: fmt.Sprintf("used more than %s (raise the limit with %s)", limit, flag)})
	p.tracer.Kill(true)
	m.plugins[p].nextLook.Stop()
	delete(m.plugins, p)
}
