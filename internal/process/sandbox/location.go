package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/sys/procfs"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

// location is a path of the caller's, in a form that is valid in the reaper.
type location struct {
	base string // a link under /proc, such as the caller's cwd, or "" if rest is absolute
	rest string
}

var (
	procPath  = lazy.Regexp(`(?s)^/proc/(self|thread-self|\d+)(/.*)?$`)
	magicLink = lazy.Regexp(`(?s)^((?:/task/\d+)?/(?:fd/\d+|cwd|root|exe|ns/\w+))(/.*)?$`)
)

// locate reads the path of a call. The caller may change it afterwards.
func (b *broker) locate(c *call, at operands) (location, error) {
	base := fmt.Sprintf("/proc/%d/cwd", c.thread)
	if at.folder != none && int32(c.args[at.folder]) != unix.AT_FDCWD {
		base = fmt.Sprintf("/proc/%d/fd/%d", c.thread, int32(c.args[at.folder]))
	}
	if at.path == none {
		return location{base: base}, nil
	}
	path, err := b.text(c, c.args[at.path])
	if err != nil {
		return location{}, err
	}
	if !filepath.IsAbs(path) {
		return location{base, path}, nil
	}
	if isCaptured(path, "/tmp") {
		path = b.rules.Scratch + strings.TrimPrefix(path, "/tmp")
	}
	return b.locateAbsolute(c, path)
}

var descriptorAliases = [][2]string{{"/dev/fd", ""}, {"/dev/stdin", "/0"}, {"/dev/stdout", "/1"}, {"/dev/stderr", "/2"}}

func (b *broker) locateAbsolute(c *call, path string) (location, error) {
	for _, alias := range descriptorAliases {
		if within(path, alias[:1]) {
			path = "/proc/self/fd" + alias[1] + path[len(alias[0]):]
		}
	}
	if !strings.HasPrefix(path, "/proc/") {
		return location{rest: path}, nil
	}
	return b.locateInProc(c, path)
}

func (b *broker) locateInProc(c *call, path string) (location, error) {
	match := procPath().FindStringSubmatch(path)
	if match == nil {
		return location{rest: path}, nil
	}
	link := magicLink().FindStringSubmatch(match[2])
	process := "/proc/" + match[1]
	switch pid, err := strconv.Atoi(match[1]); {
	case match[1] == "thread-self":
		process = fmt.Sprintf("/proc/%d/task/%d", b.processOf(c), c.thread)
	case match[1] == "self":
		process = fmt.Sprintf("/proc/%d", b.processOf(c))
	case err != nil || !b.inTree(c, pid) && !publicFile().MatchString(match[2]):
		return location{}, unix.EACCES
	}
	if link == nil {
		return location{rest: process + match[2]}, nil
	}
	if link[2] == "" {
		return location{base: process + link[1]}, nil
	}
	return location{process + link[1], "." + link[2]}, nil
}

// maxLinks is how many links the kernel follows in one path.
const maxLinks = 40

// find opens what a location means to the caller. If that is missing, end is where its links lead.
func (b *broker) find(c *call, where location, flags int) (fd int, end location, err error) {
	if fd, err = where.openWith(flags, unix.RESOLVE_NO_SYMLINKS); !errors.Is(err, unix.ELOOP) {
		return fd, where, err
	}
	for range maxLinks {
		if fd, err = where.open(flags); !errors.Is(err, unix.ELOOP) && !errors.Is(err, unix.ENOENT) {
			break
		}
		next, refusal := b.followLink(c, where)
		if refusal != nil || next == where {
			return -1, where, cmp.Or(refusal, err)
		}
		where = next
	}
	return fd, where, err
}

// followLink takes one step along a link that open cannot: one that leads to a missing
// file, or into /proc. The result is checked as if the caller had named it.
func (b *broker) followLink(c *call, where location) (location, error) {
	parent, name := where.split()
	folder := parent.resolve()
	if folder == "" && len(parent.rest) < len(where.rest) { // the link comes earlier
		next, err := b.followLink(c, parent)
		if next == parent {
			return where, nil
		}
		return location{next.base, cmp.Or(next.rest, ".") + "/" + name}, err
	}
	path := filepath.Join(folder, name)
	if rest, ok := strings.CutPrefix(path, b.ownProc); ok {
		return b.locateInProc(c, "/proc/self/"+rest)
	}
	if strings.HasPrefix(path, "/proc/") {
		return b.locateInProc(c, path)
	}
	target, err := os.Readlink(path)
	if err != nil || folder == "" {
		return where, nil
	}
	if !filepath.IsAbs(target) {
		target = folder + "/" + target
	}
	return b.locateAbsolute(c, target)
}

// open follows no link under /proc but the base. Any other would be followed
// with the reaper's rights, and perhaps to the reaper's own descriptors.
func (l location) open(flags int) (int, error) { return l.openWith(flags, unix.RESOLVE_NO_MAGICLINKS) }

func (l location) openWith(flags int, resolve uint64) (int, error) {
	if l.rest == "" {
		return unix.Open(l.base, flags|unix.O_CLOEXEC, 0)
	}
	base := unix.AT_FDCWD
	if l.base != "" {
		var err error
		if base, err = unix.Open(l.base, unix.O_PATH|unix.O_CLOEXEC, 0); err != nil {
			return -1, unix.EBADF
		}
		defer unix.Close(base)
	}
	return unix.Openat2(base, l.rest, &unix.OpenHow{Flags: uint64(flags | unix.O_CLOEXEC), Resolve: resolve})
}

// split parts the location into its folder and its last name.
func (l location) split() (folder location, name string) {
	dir, name := filepath.Split(strings.TrimRight(l.rest, "/"))
	return location{l.base, cmp.Or(dir, ".")}, name
}

// resolve follows links. It returns "" if there is no such file.
func (l location) resolve() string {
	fd, err := l.open(unix.O_PATH)
	if err != nil {
		return ""
	}
	defer unix.Close(fd)
	return pathOf(fd)
}

// resolve does the same for a path of this process's own.
func resolve(path string) string { return location{base: path}.resolve() }

func descriptorPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// pathOf is the name of an open file, with links resolved.
func pathOf(fd int) string {
	var path [unix.PathMax]byte
	n, _ := unix.Readlinkat(ownDescriptors(), strconv.Itoa(fd), path[:])
	return string(path[:max(n, 0)])
}

// ownDescriptors is /proc/self/fd, kept open because every brokered open goes through it twice.
var ownDescriptors = sync.OnceValue(func() int {
	fd, _ := unix.Open("/proc/self/fd", unix.O_PATH|unix.O_CLOEXEC, 0) // without /proc no file has a name, and all are refused
	return fd
})

// processOf returns the id of the calling thread's process.
func (b *broker) processOf(c *call) int {
	// Signal 0 tells cheaply whether a thread belongs to a process.
	for _, guess := range []int{b.lastCaller, int(c.thread)} {
		if unix.Tgkill(guess, int(c.thread), 0) == nil {
			b.lastCaller = guess
			return guess
		}
	}
	b.lastCaller = int(procfs.ReadStatus(int(c.thread)).Number("Tgid"))
	return b.lastCaller
}

// inTree reports whether a process or thread belongs to the caller's plugin.
func (b *broker) inTree(c *call, pid int) bool {
	if pid == b.processOf(c) {
		return true
	}
	root := procfs.Branch(os.Getpid(), pid)
	return root != 0 && root == procfs.Branch(os.Getpid(), int(c.thread))
}
