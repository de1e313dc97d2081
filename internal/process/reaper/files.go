package reaper

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/sys/procfs"
)

const (
	blockBytes = 512
	entryBytes = 4 << 10 // the least that a file counts for, so that empty ones are bounded too
	maxDepth   = 256     // of the scratch folder's walk, which holds a descriptor for each level
	fewQueues  = 16      // so many pipes and sockets hold too little to be worth asking
)

// fileUsage is the bytes that a process tree holds in files.
type fileUsage struct {
	scratch int64 // in the scratch folder, with or without a name
	tmpfs   int64 // in memfds and other files that live in memory
	queued  int64 // in pipes and sockets
}

// fileCounter adds up a fileUsage, and counts each file once.
type fileCounter struct {
	fileUsage
	folder     string // the scratch folder and a slash, with links resolved
	seen       map[inode]bool
	queues     int
	incomplete bool // part of the scratch folder could not be walked
}

// inode lacks the device, which /proc/PID/maps and stat can disagree on.
type inode struct {
	number   uint64
	inMemory bool
}

func (p *plugin) measureFiles(tree []int) fileUsage {
	folder, _ := filepath.EvalSymlinks(p.scratch) // the plugin cannot remove it
	c := fileCounter{folder: folder + "/", seen: map[inode]bool{}}
	for _, fd := range p.shared {
		if info := (unix.Stat_t{}); unix.Fstat(fd, &info) == nil {
			c.seen[inode{info.Ino, true}] = true
		}
	}
	c.walk(unix.AT_FDCWD, folder, onTmpfs(folder), 0)
	var written int64
	for _, pid := range tree {
		c.descriptors(pid)
		if c.incomplete {
			written += procfs.ReadTable(fmt.Sprintf("/proc/%d/io", pid)).Number("wchar")
		}
	}
	for _, pid := range tree {
		c.mappings(pid, onTmpfs(folder))
	}
	c.scratch = max(c.scratch, written) // what cannot be seen must have been written
	return c.fileUsage
}

func onTmpfs(path string) bool {
	var filesystem unix.Statfs_t
	return unix.Statfs(path, &filesystem) == nil && filesystem.Type == unix.TMPFS_MAGIC
}

func (c *fileCounter) add(file inode, bytes int64, inScratch bool) {
	if c.seen[file] {
		return
	}
	c.seen[file] = true
	if inScratch {
		c.scratch += bytes
	}
	if file.inMemory {
		c.tmpfs += bytes
	}
}

func (c *fileCounter) walk(parent int, name string, inMemory bool, depth int) {
	fd, err := unix.Openat(parent, name, unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		c.incomplete = c.incomplete || errors.Is(err, unix.EACCES)
		return
	}
	folder := os.NewFile(uintptr(fd), name)
	defer folder.Close()
	names, _ := folder.Readdirnames(0) // it may be removed meanwhile
	for _, name := range names {
		var info unix.Stat_t
		if err := unix.Fstatat(fd, name, &info, unix.AT_SYMLINK_NOFOLLOW); err != nil || depth == maxDepth {
			c.incomplete = c.incomplete || !errors.Is(err, unix.ENOENT)
			continue
		}
		c.add(inode{info.Ino, inMemory}, max(info.Blocks*blockBytes, entryBytes), true)
		if info.Mode&unix.S_IFMT == unix.S_IFDIR {
			c.walk(fd, name, inMemory, depth+1)
		}
	}
}

func (c *fileCounter) descriptors(pid int) {
	for _, fd := range procfs.Descriptors(pid) {
		link := fmt.Sprintf("/proc/%d/fd/%d", pid, fd)
		var info, access unix.Stat_t
		if unix.Stat(link, &info) != nil {
			continue
		}
		switch info.Mode & unix.S_IFMT {
		case unix.S_IFIFO, unix.S_IFSOCK:
			if queue := (inode{info.Ino, true}); !c.seen[queue] {
				c.seen[queue] = true
				if c.queues++; c.queues > fewQueues {
					c.queued += queuedBytes(pid, fd)
				}
			}
		case unix.S_IFREG:
			// The link's own mode says how the file was opened. An input is not the plugin's doing.
			if info.Nlink == 0 || unix.Lstat(link, &access) == nil && access.Mode&unix.S_IWUSR != 0 {
				path, _ := os.Readlink(link)
				c.add(inode{info.Ino, onTmpfs(link)}, info.Blocks*blockBytes, strings.HasPrefix(path, c.folder))
			}
		}
	}
}

func queuedBytes(pid, fd int) int64 {
	process, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return 0
	}
	defer unix.Close(process)
	queue, err := unix.PidfdGetfd(process, fd, 0)
	if err != nil {
		return 0
	}
	defer unix.Close(queue)
	bytes, _ := unix.IoctlGetUint32(queue, unix.TIOCINQ) // 0 for a socket that listens
	return int64(bytes)
}

// mappings finds the files that only a mapping keeps alive.
func (c *fileCounter) mappings(pid int, scratchInMemory bool) {
	maps, _ := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	for line := range strings.Lines(string(maps)) {
		if !strings.HasSuffix(line, " (deleted)\n") {
			continue
		}
		var start, end, offset, number uint64
		var skipped string
		_, _ = fmt.Sscanf(line, "%x-%x %s %x %s %d", &start, &end, &skipped, &offset, &skipped, &number)
		path := line[max(strings.IndexByte(line, '/'), 0):]
		inScratch, anonymous := strings.HasPrefix(path, c.folder), strings.HasPrefix(path, "/dev/zero ")
		if !inScratch && !anonymous && !strings.HasPrefix(path, "/memfd:") {
			continue
		}
		file := inode{number, !inScratch || scratchInMemory}
		// Only root may ask for the size. Others go by the extent of the mapping,
		// but not of an anonymous one, which is often a mere reservation.
		if info := (unix.Stat_t{}); unix.Stat(fmt.Sprintf("/proc/%d/map_files/%x-%x", pid, start, end), &info) == nil {
			c.add(file, info.Blocks*blockBytes, inScratch)
		} else if !anonymous {
			c.add(file, int64(offset+end-start), inScratch)
		}
	}
}
