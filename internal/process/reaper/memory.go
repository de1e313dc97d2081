package reaper

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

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

// defaultMemory is most of what the machine, or the container, has free.
func defaultMemory() int64 {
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
