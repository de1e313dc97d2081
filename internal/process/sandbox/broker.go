package sandbox

import (
	"encoding/binary"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/sys/procfs"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

// broker answers a confined process's seccomp notifications. It decides the calls that
// Landlock does not cover, and logs what Landlock will refuse, for hints.
type broker struct {
	listener           *listener
	log                io.WriteCloser
	scratch            string
	readable, writable []string
}

// operands says which arguments of a call hold what. 0 is the first.
type operands struct{ folder, path, value int }

const none = -1

// fileCalls are only observed. The value is open's flags.
var fileCalls = map[string]operands{
	"open": {none, 0, 1}, "openat": {0, 1, 2}, "creat": {none, 0, none},
	"mkdir": {none, 0, none}, "mkdirat": {0, 1, none}, "rmdir": {none, 0, none},
	"unlink": {none, 0, none}, "unlinkat": {0, 1, none},
	"rename": {none, 1, none}, "renameat": {2, 3, none}, "renameat2": {2, 3, none},
}

// attributeCalls are made on the caller's behalf, so that it cannot swap the
// file after the check. The value is the mode or the times.
var attributeCalls = map[string]operands{
	"chmod": {none, 0, 1}, "fchmod": {0, none, 1}, "fchmodat": {0, 1, 2}, "utimensat": {0, 1, 2},
}

// signalCalls have their target as the first argument.
var signalCalls = []string{"kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo"}

// Brokered reports whether a system call may wait for the broker.
func Brokered(number int) bool {
	if architecture == nil {
		return false
	}
	_, brokered := fileCalls[architecture.SyscallNumbers[number]]
	return brokered
}

func (b *broker) run() {
	defer b.log.Close()
	if b.listener != nil {
		b.listener.serve(b.decide)
	}
}

func (b *broker) decide(c *call) response {
	name := architecture.SyscallNumbers[int(c.number)]
	if at, ok := fileCalls[name]; ok {
		return b.observeFile(c, name, at)
	}
	if at, ok := attributeCalls[name]; ok {
		return finish(b.changeAttribute(c, name, at))
	}
	if slices.Contains(signalCalls, name) {
		return b.checkSignal(c)
	}
	return finish(b.refuseNetwork(c, name))
}

// threadName is the one file under /proc that may be written: CUDA does not
// start unless it can name its threads.
var threadName = lazy.Regexp(`^/proc/\d+/task/(\d+)/comm$`)

func (b *broker) observeFile(c *call, name string, at operands) response {
	path := c.path(at)
	flags := uint64(unix.O_WRONLY | unix.O_CREAT)
	if at.value != none {
		flags = c.args[at.value]
	}
	writes := flags&(unix.O_WRONLY|unix.O_RDWR|unix.O_TRUNC) != 0
	if path == "" || flags&unix.O_PATH != 0 || !writes && within(path, []string{"/usr", "/lib", "/sys"}) {
		return proceed
	}
	if match := threadName().FindStringSubmatch(path); match != nil && at.value != none {
		return b.openInstead(c, fmt.Sprintf("/proc/%d/task/%s/comm", c.thread, match[1]), flags)
	}
	if path == "/tmp" && flags&unix.O_TMPFILE == unix.O_TMPFILE { // libc's tmpfile ignores TMPDIR
		return b.openInstead(c, b.scratch, flags)
	}

	target := resolve(path)
	exists := target != ""
	switch {
	case strings.HasPrefix(name, "mkdir") && exists, (name == "rmdir" || strings.HasPrefix(name, "unlink")) && !exists:
		// It fails for that reason.
	case flags&unix.O_CREAT != 0 && (!exists || at.value == none):
		if folder := resolve(filepath.Dir(path)); folder != "" && !within(folder, b.writable) {
			b.logRefusal(refusedEntry, filepath.Join(folder, filepath.Base(path)))
		}
	case !filepath.IsAbs(target) || strings.HasPrefix(target, "/memfd:"):
		// It is absent, or not Landlock's concern.
	case writes && !within(target, b.writable):
		b.logRefusal(refusedWrite, target)
	case !writes && !within(target, b.readable):
		b.logRefusal(refusedRead, target)
	}
	return proceed
}

// openInstead answers a call to open with a file of the broker's choice.
func (b *broker) openInstead(c *call, path string, flags uint64) response {
	fd, err := unix.Open(path, int(flags)&(unix.O_ACCMODE|unix.O_TMPFILE)|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return proceed
	}
	defer unix.Close(fd)
	return b.listener.addFd(c, fd, uint32(flags&unix.O_CLOEXEC))
}

func (b *broker) changeAttribute(c *call, name string, at operands) error {
	flags := unix.O_PATH | unix.O_CLOEXEC
	if name == "utimensat" && c.args[3]&unix.AT_SYMLINK_NOFOLLOW != 0 {
		flags |= unix.O_NOFOLLOW
	}
	fd, err := unix.Open(c.path(at), flags, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if target := pathOf(fd); !within(target, b.writable) || within(target, devicePaths()) {
		b.logRefusal(refusedWrite, target)
		return unix.EACCES
	}
	var info unix.Stat_t
	if unix.Fstat(fd, &info) != nil || int(info.Uid) != unix.Geteuid() {
		return unix.EPERM // this process may have capabilities that the caller lacks
	}
	value := c.args[at.value]
	if name != "utimensat" {
		return unix.Chmod(descriptorPath(fd), uint32(value)&^(unix.S_ISUID|unix.S_ISGID))
	}
	var times []unix.Timespec
	if value != 0 {
		times = make([]unix.Timespec, 2)
		if _, err := binary.Decode(c.read(value, binary.Size(times)), binary.NativeEndian, times); err != nil {
			return unix.EFAULT
		}
	}
	return unix.UtimesNanoAt(unix.AT_FDCWD, descriptorPath(fd), times, 0)
}

// checkSignal keeps signals within the plugin's tree, also on kernels whose
// Landlock cannot.
func (b *broker) checkSignal(c *call) response {
	target := int(int32(c.args[0]))
	if target == 0 {
		return proceed // the caller's own group
	}
	if target != -1 {
		target = max(target, -target)
		if _, exists := procfs.Parent(target); !exists {
			if landlockVersion() >= abiScopes {
				return proceed // a group can outlive its leader
			}
			return finish(unix.ESRCH)
		}
		self := unix.Getpid()
		if tree := procfs.Branch(self, target); tree != 0 && tree == procfs.Branch(self, int(c.thread)) {
			return proceed
		}
	}
	b.logRefusal(refusedSignal, "")
	return finish(unix.EPERM)
}

func (b *broker) refuseNetwork(c *call, name string) error {
	if name != "connect" {
		if int32(c.args[0]) != unix.AF_NETLINK { // libc tries it of its own accord
			b.logRefusal(refusedNetwork, "")
		}
		return unix.EACCES
	}
	// Drivers and libc probe for optional daemons, and expect to hear that there is none.
	const pathOffset = 2 // in sockaddr_un
	if path := c.text(c.args[1] + pathOffset); filepath.IsAbs(path) && resolve(path) == "" {
		return unix.ENOENT
	}
	b.logRefusal(refusedNetwork, "")
	return unix.EACCES
}

// path names the call's file in a way that is valid in this process.
func (c *call) path(at operands) string {
	process := fmt.Sprintf("/proc/%d/", c.thread)
	base := process + "cwd"
	if at.folder != none && int32(c.args[at.folder]) != unix.AT_FDCWD {
		base = fmt.Sprintf("%sfd/%d", process, int32(c.args[at.folder]))
	}
	if at.path == none || c.args[at.path] == 0 {
		return base
	}
	path := c.text(c.args[at.path])
	if path == "" {
		return ""
	}
	if !filepath.IsAbs(path) {
		return base + "/" + path
	}
	for alias, meaning := range map[string]string{
		"/proc/self/": "", "/dev/fd/": "fd/", "/dev/stdin": "fd/0", "/dev/stdout": "fd/1", "/dev/stderr": "fd/2",
	} {
		if rest, ok := strings.CutPrefix(path, alias); ok {
			return process + meaning + rest
		}
	}
	return path
}

// resolve follows links. It returns "" if there is no such file.
func resolve(path string) string {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer unix.Close(fd)
	return pathOf(fd)
}

func within(path string, roots []string) bool {
	return slices.ContainsFunc(roots, func(root string) bool {
		rest, ok := strings.CutPrefix(path, root)
		return ok && root != "" && (rest == "" || rest[0] == '/' || root == "/")
	})
}
