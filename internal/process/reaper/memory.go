package reaper

import (
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/process/crash"
	"github.com/hiploader/hiploader/internal/sys/cgroup"
	"github.com/hiploader/hiploader/internal/sys/procfs"
)

// memory leaves out mapped files on disk, which the kernel can drop, and the
// memory that the host shares with the plugin, which is the host's to size.
func (p *plugin) memory(tree []int, files fileUsage) int64 {
	sum := func(file, privateName, swappedName, sharedName string) int64 {
		var private, shared int64
		for _, pid := range tree {
			table := procfs.ReadTable(fmt.Sprintf("/proc/%d/%s", pid, file))
			private += table.Number(privateName) + table.Number(swappedName)
			shared += table.Number(sharedName)
		}
		for _, fd := range p.shared {
			if info := (unix.Stat_t{}); unix.Fstat(fd, &info) == nil {
				shared -= info.Blocks * blockBytes
			}
		}
		return private + max(shared, files.tmpfs) + files.queued // a mapped memfd is in both
	}
	used := sum("status", "RssAnon", "VmSwap", "RssShmem")
	if used > p.limits.Memory && len(tree) > 1 { // slower, but counts pages shared by a fork once
		return sum("smaps_rollup", "Pss_Anon", "SwapPss", "Pss_Shmem")
	}
	return used
}

// defaultMemory is most of what the machine, or the cgroup, has free.
func defaultMemory() int64 {
	return min(procfs.ReadTable("/proc/meminfo").Number("MemAvailable"), cgroupRoom()) / 10 * 8
}

var ownCgroup = sync.OnceValue(func() cgroup.Memory { return cgroup.OwnMemory(os.DirFS("/")) })

var mostRoom struct {
	sync.Mutex
	bytes    int64
	measured time.Time
}

// cgroupRoom is the most that the cgroup has had free, so that a plugin which leaks does not lower the next one's limit.
func cgroupRoom() int64 {
	mostRoom.Lock()
	defer mostRoom.Unlock()
	if time.Since(mostRoom.measured) > time.Second {
		mostRoom.bytes, mostRoom.measured = max(mostRoom.bytes, ownCgroup().Room()), time.Now()
	}
	return mostRoom.bytes
}

// end adds the limit that ended the plugin, if one did. Plugins that each keep to their
// own can together pass the cgroup's, and the kernel then kills one.
func (p *plugin) end(ending crash.Ending) End {
	if !ending.Killed && ending.Status.Signal() == unix.SIGKILL && ownCgroup().Kills() > p.earlierKills {
		ending.Killed = true
		return End{Ending: ending, Exceeded: &driver.Fault{
			Kind: driver.MemoryExhausted, Message: "killed by the kernel, as the job, container or machine ran out of memory (give it more, or lower --jobs)",
		}}
	}
	return End{Ending: ending, Exceeded: p.exceeded.Load()}
}
