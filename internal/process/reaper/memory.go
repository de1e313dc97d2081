package reaper

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/sys/procfs"
)

const (
	// fastestGrowth, in bytes a second, sets how soon a limit could be reached.
	fastestGrowth = 4 << 30
	shortestPause = 5 * time.Millisecond
	longestPause  = 250 * time.Millisecond

	scanPause    = 100 * time.Millisecond
	scanLifetime = time.Second // after which an id may be another process's
)

// memoryMonitor kills a plugin whose process tree holds too much memory. The
// further the plugins are from their limits, the less often it polls.
type memoryMonitor struct {
	mu      sync.Mutex
	plugins map[*plugin]bool
	timer   *time.Timer
	due     time.Time

	owners  map[int]int // for each process, the plugin it belongs to, or 0
	scanned time.Time
}

func newMemoryMonitor() *memoryMonitor {
	w := &memoryMonitor{plugins: map[*plugin]bool{}}
	w.timer = time.AfterFunc(longestPause, w.check)
	w.timer.Stop()
	return w
}

func (w *memoryMonitor) add(p *plugin) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if p.memoryLimit <= 0 {
		p.memoryLimit = defaultLimit()
	}
	w.plugins[p] = true
	w.scheduleCheck(p.memoryLimit)
}

func (w *memoryMonitor) remove(p *plugin) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.plugins, p)
}

func (w *memoryMonitor) scheduleCheck(headroom int64) {
	pause := time.Duration(min(float64(headroom)/fastestGrowth, longestPause.Seconds()) * float64(time.Second))
	pause = max(pause, shortestPause)
	if due := time.Now().Add(pause); w.due.IsZero() || due.Before(w.due) {
		w.due = due
		w.timer.Reset(pause)
	}
}

func (w *memoryMonitor) check() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.due = time.Time{}
	if len(w.plugins) == 0 {
		return
	}
	if time.Since(w.scanned) >= scanPause {
		w.scanProcesses()
	}
	trees := map[int][]int{}
	for pid, owner := range w.owners {
		if owner != 0 && owner != pid {
			trees[owner] = append(trees[owner], pid)
		}
	}
	for p := range w.plugins {
		tree := append([]int{p.pid}, trees[p.pid]...)
		used := p.usage(tree, "status", "RssAnon", "VmSwap", "RssShmem")
		if used > p.memoryLimit && len(tree) > 1 { // slower, but counts pages shared by a fork once
			used = p.usage(tree, "smaps_rollup", "Pss_Anon", "SwapPss", "Pss_Shmem")
		}
		if used > p.memoryLimit {
			p.overLimit.Store(true)
			p.tracer.Kill(true)
			delete(w.plugins, p)
			continue
		}
		w.scheduleCheck(p.memoryLimit - used)
	}
}

// scanProcesses looks up only the processes that are new since the last one.
func (w *memoryMonitor) scanProcesses() {
	if time.Since(w.scanned) > scanLifetime {
		w.owners = nil
	}
	owners := make(map[int]int, len(w.owners))
	for _, pid := range procfs.Processes() {
		owner, known := w.owners[pid]
		if !known {
			owner = procfs.Branch(os.Getpid(), pid)
		}
		owners[pid] = owner
	}
	w.owners, w.scanned = owners, time.Now()
}

// usage leaves out mapped files, which the kernel can drop, and the memory
// that the host shares with the plugin, which is the host's to size.
func (p *plugin) usage(tree []int, file, privateName, swappedName, sharedName string) int64 {
	var private, shared int64
	for _, pid := range tree {
		table := procfs.ReadTable(fmt.Sprintf("/proc/%d/%s", pid, file))
		private += table.Number(privateName) + table.Number(swappedName)
		shared += table.Number(sharedName)
	}
	for _, fd := range p.shared {
		if info := (unix.Stat_t{}); unix.Fstat(fd, &info) == nil {
			shared -= info.Blocks * 512
		}
	}
	return private + max(shared, 0)
}

// defaultLimit is most of what the machine, or the container, has free.
func defaultLimit() int64 {
	free := procfs.ReadTable("/proc/meminfo").Number("MemAvailable")
	if limit := containerLimit(); limit > 0 {
		free = min(free, limit)
	}
	return free / 10 * 8
}

var containerLimit = sync.OnceValue(func() int64 {
	text, _ := os.ReadFile("/sys/fs/cgroup/memory.max")
	limit, _ := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64) // 0 if there is none
	return limit
})
