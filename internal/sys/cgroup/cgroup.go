// Package cgroup reads the memory limit that a container, Slurm or systemd has put on this process.
package cgroup

import (
	"cmp"
	"io/fs"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
)

// layout names the files of one version of the memory controller.
type layout struct {
	mount, events string
	// limits include memory.high, past which a process is slowed so much that a leak would look like a hang.
	limits []string
	// anonymous and shared are the lines of memory.stat that count what the kernel cannot drop.
	anonymous, shared string
}

var (
	version1 = layout{"sys/fs/cgroup/memory", "memory.oom_control", []string{"memory.limit_in_bytes"}, "total_rss", "total_shmem"}
	version2 = layout{"sys/fs/cgroup", "memory.events", []string{"memory.max", "memory.high"}, "anon", "shmem"}
)

// Memory is a process's place under the memory controller.
type Memory struct {
	layout
	root fs.FS
	// folders are its cgroup and all above that. A container mounts only the lower part, so some may be missing.
	folders []string
}

// OwnMemory finds this process's cgroup. root is the root of the file system.
func OwnMemory(root fs.FS) Memory {
	m, own := Memory{layout: version2, root: root}, "/"
	for line := range strings.Lines(m.read("proc/self/cgroup")) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
		if len(fields) == 3 && slices.Contains(strings.Split(fields[1], ","), "memory") {
			m.layout, own = version1, fields[2]
			break
		}
		if len(fields) == 3 && fields[1] == "" {
			own = fields[2]
		}
	}
	for own = path.Join("/", own); ; own = path.Dir(own) {
		if m.folders = append(m.folders, path.Join(m.mount, own)); own == "/" {
			return m
		}
	}
}

// Room is how many more bytes fit under the tightest limit. It is huge if there is none.
func (m Memory) Room() int64 {
	room := int64(math.MaxInt64)
	for _, folder := range m.folders {
		for _, file := range m.limits {
			if limit, err := strconv.ParseInt(strings.TrimSpace(m.read(folder, file)), 10, 64); err == nil {
				stat := m.read(folder, "memory.stat")
				// Version 1 also tells of a limit above the part that a container mounts.
				limit = min(limit, cmp.Or(count(stat, "hierarchical_memory_limit"), limit))
				room = min(room, max(limit-count(stat, m.anonymous)-count(stat, m.shared), 0))
			}
		}
	}
	return room
}

// Kills counts the cgroup's processes that the kernel has killed for lack of memory.
func (m Memory) Kills() int64 {
	for _, folder := range m.folders {
		if events := m.read(folder, m.events); events != "" {
			return count(events, "oom_kill")
		}
	}
	return 0
}

// read is empty for a file that is missing.
func (m Memory) read(names ...string) string {
	text, _ := fs.ReadFile(m.root, path.Join(names...))
	return string(text)
}

// count finds a line "name number", and is 0 without one.
func count(table, name string) int64 {
	_, rest, _ := strings.Cut("\n"+table, "\n"+name+" ")
	digits, _, _ := strings.Cut(rest, "\n")
	number, _ := strconv.ParseInt(digits, 10, 64)
	return number
}
