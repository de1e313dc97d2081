package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/text/lazy"
)

// publicFile is what may be read under /proc/PID of another's process. Its
// command line is left out, because the host's may hold --env TOKEN=VALUE.
var publicFile = lazy.Regexp(`^(/|/(stat|statm|status|comm|cgroup))?$`)

// openForReading makes a read-only open on the caller's behalf. It must not
// leave one to the kernel while Landlock allows a hidden file: the caller could
// swap the path for that of one.
func (b *broker) openForReading(c *call, at operands, flags int) response {
	where, err := b.locate(c, at)
	if err != nil {
		return finish(err)
	}
	find := unix.O_PATH | flags&(unix.O_NOFOLLOW|unix.O_DIRECTORY)
	found, end, err := b.find(c, where, find)
	if errors.Is(err, unix.ENOENT) && flags&unix.O_CREAT != 0 {
		var created int
		if created, err = b.create(c, end, flags, c.args[at.value+1]); err == nil {
			return b.listener.addFd(c, created, flags)
		}
		if errors.Is(err, unix.EEXIST) { // another process was quicker
			found, _, err = b.find(c, where, find)
		}
	}
	if err != nil {
		return finish(err)
	}
	defer unix.Close(found)
	path := pathOf(found)
	if within(path, b.rules.Direct) && flags&unix.O_TRUNC == 0 {
		return proceed // a swapped path could reach only what is as readable
	}
	if err := b.checkProgram(int(c.thread)); err != nil {
		return finish(err)
	}
	// A link such as /proc/mounts goes through /proc/self, which here is the reaper.
	if rest, ok := strings.CutPrefix(path, b.ownProc); ok && !strings.HasPrefix(where.rest, b.ownProc) {
		if found, err = (location{rest: fmt.Sprintf("/proc/%d/%s", b.processOf(c), rest)}).open(find); err != nil {
			return finish(err)
		}
		defer unix.Close(found)
		path = pathOf(found)
	}

	var info unix.Stat_t
	if err := unix.Fstat(found, &info); err != nil {
		return finish(err)
	}
	kind := info.Mode & unix.S_IFMT
	switch {
	case kind == unix.S_IFDIR && flags&unix.O_CREAT != 0:
		return finish(unix.EISDIR)
	case path == "" && flags&unix.O_DIRECTORY != 0:
		return proceed // too deep to have a name; Landlock lists only the folders that are readable whole
	case path == "":
		return finish(unix.ENAMETOOLONG)
	case !b.permitRead(c, found, path, idOf(&info)), flags&unix.O_TRUNC != 0 && !b.canWrite(path):
		return finish(unix.EACCES)
	}
	// This thread answers all of the plugin's calls, so it must not block.
	mayBlock := kind != unix.S_IFREG && kind != unix.S_IFDIR && flags&unix.O_NONBLOCK == 0
	reopen := flags&^(unix.O_CREAT|unix.O_EXCL|unix.O_NOFOLLOW) | unix.O_CLOEXEC | unix.O_NOCTTY
	if mayBlock {
		reopen |= unix.O_NONBLOCK
	}
	fd, err := unix.Openat(ownDescriptors(), strconv.Itoa(found), reopen, 0)
	if err != nil {
		return finish(err)
	}
	if mayBlock {
		_ = unix.SetNonblock(fd, false) // cannot fail on an open file
	}
	if mayBlock && kind == unix.S_IFIFO && filepath.IsAbs(path) {
		b.waiting.Go(func() { b.awaitWriter(c, fd, flags) })
		return answered
	}
	return b.listener.addFd(c, fd, flags)
}

// observeRead logs what Landlock is about to refuse, where that has a rule for each file.
func (b *broker) observeRead(c *call, at operands) response {
	where, err := b.locate(c, at)
	if err != nil {
		return proceed
	}
	if fd, err := where.open(unix.O_PATH); err == nil {
		defer unix.Close(fd)
		if info := (unix.Stat_t{}); unix.Fstat(fd, &info) == nil {
			b.permitRead(c, fd, pathOf(fd), idOf(&info))
		}
	}
	return proceed
}

func (b *broker) permitRead(c *call, fd int, path string, id fileID) bool {
	if filesystem := (unix.Statfs_t{}); unix.Fstatfs(fd, &filesystem) != nil || filesystem.Type == unix.PROC_SUPER_MAGIC {
		return b.permitProc(c, path)
	}
	switch {
	case b.rules.denies(path, id):
		b.logRefusal(refusedDenied, path)
	case unnamed(path) || b.rules.canRead(path, id):
		return true
	default:
		b.logRefusal(refusedRead, path)
	}
	return false
}

// unnamed reports a pipe or a memfd. Only a descriptor of the plugin's own leads to one.
func unnamed(path string) bool { return !filepath.IsAbs(path) || strings.HasPrefix(path, "/memfd:") }

// permitProc stands in for the kernel's own test, which would be of the reaper's rights.
func (b *broker) permitProc(c *call, path string) bool {
	match := procPath().FindStringSubmatch(path)
	if match == nil {
		return within(path, []string{"/proc"})
	}
	pid, _ := strconv.Atoi(match[1])
	if filepath.Base(path) == "mem" {
		return pid == b.processOf(c)
	}
	return publicFile().MatchString(match[2]) || b.inTree(c, pid)
}

// checkProgram refuses every file to a program that is itself hidden. Landlock
// lets it start, and a preloaded library could then read it from memory.
func (b *broker) checkProgram(thread int) error {
	link := fmt.Sprintf("/proc/%d/exe", thread)
	var info unix.Stat_t
	if err := unix.Stat(link, &info); err != nil || idOf(&info) == b.lastProgram {
		return err
	}
	path, _ := os.Readlink(link)
	if !unnamed(path) && !b.rules.canRead(path, idOf(&info)) && !b.rules.canRead(strings.TrimSuffix(path, " (deleted)"), idOf(&info)) {
		b.logRefusal(refusedRead, path)
		return unix.EACCES
	}
	b.lastProgram = idOf(&info)
	return nil
}
