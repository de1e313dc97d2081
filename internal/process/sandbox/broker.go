package sandbox

import (
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/sys/procfs"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

// broker answers a confined process's seccomp notifications. It opens files for
// reading, decides the calls that Landlock does not cover, and logs refusals for hints.
type broker struct {
	listener *listener
	log      io.WriteCloser
	rules    *Rules
	ownProc  string         // the reaper's folder under /proc
	waiting  sync.WaitGroup // opens of FIFOs

	lastCaller  int    // a process id
	lastProgram fileID // that checkProgram passed
	lent        *lentMemory
}

// operands says which arguments of a call hold what. 0 is the first.
type operands struct{ folder, path, value int }

const none = -1

// fileCalls are only observed, apart from opens for reading. The value is open's flags.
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

func (b *broker) run() {
	defer b.log.Close()
	if b.listener == nil {
		return
	}
	defer unix.Close(b.listener.fd)
	defer b.waiting.Wait()
	defer func() { b.lent.close() }()
	defer blockSignals()()
	// The broker acts for the plugin, so file permissions must bind it too.
	restore, err := suspendCapabilities()
	if err != nil {
		return // the plugin's calls then fail
	}
	defer restore()
	b.ownProc = fmt.Sprintf("/proc/%d/", os.Getpid())
	b.listener.serve(b.decide)
}

func (b *broker) decide(c *call) response {
	name := architecture.SyscallNumbers[int(c.number)]
	if at, ok := fileCalls[name]; ok {
		flags := unix.O_WRONLY | unix.O_CREAT
		if at.value != none {
			flags = int(int32(c.args[at.value]))
		}
		const createNew = unix.O_CREAT | unix.O_EXCL
		if flags&unix.O_ACCMODE == unix.O_RDONLY && flags&createNew != createNew {
			if !canReadMemory() {
				return b.observeRead(c, at)
			}
			return b.openForReading(c, at, flags)
		}
		return b.observeWrite(c, name, at, flags)
	}
	if at, ok := attributeCalls[name]; ok {
		return finish(b.changeAttribute(c, name, at))
	}
	if slices.Contains(signalCalls, name) {
		return b.checkSignal(c)
	}
	if name == "ptrace" {
		return b.checkTrace(c)
	}
	if name == "prctl" && c.args[0] == lendOption {
		return b.borrowMemory(c)
	}
	if name == "prctl" {
		return finish(nil) // PR_SET_DUMPABLE, which would lock the broker out
	}
	return finish(b.refuseNetwork(c, name))
}

// threadName is the one file under /proc that may be written: CUDA does not
// start unless it can name its threads.
var threadName = lazy.Regexp(`^/proc/\d+/task/(\d+)/comm$`)

// observeWrite logs what Landlock is about to refuse, which the kernel tells only the audit log.
func (b *broker) observeWrite(c *call, name string, at operands, flags int) response {
	// Such a file can never be given a name, so its folder does not matter.
	if nameless := unix.O_TMPFILE | unix.O_EXCL; flags&nameless == nameless && !b.seesMemory(c) {
		return b.openTmpfile(c, flags, c.args[at.value+1])
	}
	where, err := b.locate(c, at)
	if err != nil {
		return proceed
	}
	if isCaptured(where.rest, b.rules.Scratch) {
		return b.changeCaptured(c, name, where, at, flags)
	}
	if match := threadName().FindStringSubmatch(where.rest); match != nil && at.value != none {
		fd, err := unix.Open(fmt.Sprintf("/proc/%d/task/%s/comm", c.thread, match[1]), flags&unix.O_ACCMODE|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		if err != nil {
			return proceed
		}
		return b.listener.addFd(c, fd, flags)
	}
	if where.rest == "/tmp" && flags&unix.O_TMPFILE == unix.O_TMPFILE { // libc's tmpfile ignores TMPDIR
		return b.openTmpfile(c, flags, c.args[at.value+1])
	}

	target := where.resolve()
	exists := target != ""
	switch {
	case within(target, b.rules.Deny):
		b.logRefusal(refusedDenied, target)
		return finish(unix.EACCES)
	case strings.HasPrefix(name, "mkdir") && exists, (name == "rmdir" || strings.HasPrefix(name, "unlink")) && !exists:
		// It fails for that reason.
	case flags&unix.O_CREAT != 0 && (!exists || at.value == none):
		parent, entry := where.split()
		if folder := parent.resolve(); folder != "" && !b.canWrite(folder) {
			b.logRefusal(refusedEntry, filepath.Join(folder, entry))
		}
	case !unnamed(target) && !b.canWrite(target):
		b.logRefusal(refusedWrite, target)
	}
	return proceed
}

func (b *broker) canWrite(path string) bool {
	return within(path, b.rules.Write) || within(path, devicePaths())
}

func (b *broker) changeAttribute(c *call, name string, at operands) error {
	flags := unix.O_PATH
	if name == "utimensat" && c.args[at.path] == 0 {
		at.path = none // futimens
	} else if name == "utimensat" && c.args[3]&unix.AT_SYMLINK_NOFOLLOW != 0 {
		flags |= unix.O_NOFOLLOW
	}
	if (at.path != none || name == "utimensat" && c.args[at.value] != 0) && !b.seesMemory(c) {
		b.logRefusal(refusedUnseen, "")
		return unix.EACCES
	}
	where, err := b.locate(c, at)
	if err != nil {
		return err
	}
	fd, err := where.open(flags)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	if target := pathOf(fd); !within(target, b.rules.Write) || within(target, devicePaths()) {
		b.logRefusal(refusedWrite, target)
		return unix.EACCES
	}
	value := c.args[at.value]
	if name != "utimensat" {
		return unix.Chmod(descriptorPath(fd), uint32(value)&^(unix.S_ISUID|unix.S_ISGID))
	}
	var times []unix.Timespec
	if value != 0 {
		times = make([]unix.Timespec, 2)
		if _, err := binary.Decode(b.read(c, value, binary.Size(times)), binary.NativeEndian, times); err != nil {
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
		if b.inTree(c, target) {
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
	if !b.seesMemory(c) {
		return unix.EACCES // with no hint, as it may be one of the probes below
	}
	// Drivers and libc probe for optional daemons, and expect to hear that there is none.
	const pathOffset = 2 // in sockaddr_un
	if path, _ := b.text(c, c.args[1]+pathOffset); filepath.IsAbs(path) && resolve(path) == "" {
		return unix.ENOENT
	}
	b.logRefusal(refusedNetwork, "")
	return unix.EACCES
}
