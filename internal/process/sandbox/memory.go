package sandbox

import (
	"bytes"
	"errors"
	"os"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/sys/procfs"
)

// canReadMemory reports whether the broker may read any confined process's memory, where the paths of its calls are.
// Where it may not, Landlock alone decides on reads, and the broker serves only a plugin that calls [LendMemory].
var canReadMemory = sync.OnceValue(func() bool {
	_, err := procfs.ReadMemory(os.Getpid(), make([]byte, 1), 0)
	return errors.Is(err, unix.EFAULT) && !procfs.YamaForbidsTracing()
})

// lendOption is an option of prctl that Linux does not have. The broker answers it with a socket, if it needs the caller's memory.
const lendOption = 0x4849504c

// LendMemory lets the broker read the calling process's paths even where Yama or a container forbids
// that: a process may always open its own memory. A plugin calls it before any native code runs.
func LendMemory() error {
	socket, err := unix.PrctlRetInt(lendOption, 0, 0, 0, 0)
	if err != nil {
		return nil // there is no broker, or it needs nothing
	}
	defer unix.Close(socket)
	memory, err := unix.Open("/proc/self/mem", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil // the broker does without, as it does for other programs
	}
	defer unix.Close(memory)
	return unix.Sendmsg(socket, []byte{0}, unix.UnixRights(memory), nil, 0)
}

// lentMemory is the broker's end of [LendMemory]. Its file need not be trusted: whatever
// path is read from it is checked as if the caller had named that.
type lentMemory struct {
	process int
	socket  int
	file    *os.File // nil until it has been received
}

// borrowMemory answers the first process that asks.
func (b *broker) borrowMemory(c *call) response {
	if canReadMemory() || b.lent != nil {
		return finish(unix.EINVAL)
	}
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return finish(err)
	}
	b.lent = &lentMemory{process: b.processOf(c), socket: ends[0]}
	return b.listener.addFd(c, ends[1], unix.O_CLOEXEC)
}

// arrived reports whether there is a file to read.
func (m *lentMemory) arrived() bool {
	if m.file != nil {
		return true
	}
	rights := make([]byte, unix.CmsgLen(4)) // the kernel closes any further descriptors
	_, size, _, _, _ := unix.Recvmsg(m.socket, make([]byte, 1), rights, unix.MSG_DONTWAIT|unix.MSG_CMSG_CLOEXEC)
	if messages, _ := unix.ParseSocketControlMessage(rights[:size]); len(messages) == 1 {
		if files, _ := unix.ParseUnixRights(&messages[0]); len(files) == 1 {
			m.file = os.NewFile(uintptr(files[0]), "a plugin's memory")
		}
	}
	return m.file != nil
}

func (m *lentMemory) close() {
	if m != nil {
		unix.Close(m.socket)
		m.file.Close()
	}
}

// seesMemory reports whether the caller's memory can be read.
func (b *broker) seesMemory(c *call) bool {
	return canReadMemory() || b.lent != nil && b.lent.process == b.processOf(c) && b.lent.arrived()
}

// read copies as much of the caller's memory as is mapped, up to a page.
func (b *broker) read(c *call, address uint64, size int) []byte {
	data, n := make([]byte, size), 0
	if canReadMemory() {
		n, _ = procfs.ReadMemory(int(c.thread), data, address)
	} else if b.seesMemory(c) {
		n, _ = b.lent.file.ReadAt(data, int64(address))
	}
	return data[:n]
}

// text reads a path, and fails as the kernel would.
func (b *broker) text(c *call, address uint64) (string, error) {
	for _, size := range []int{256, unix.PathMax} {
		switch text, _, ended := bytes.Cut(b.read(c, address, size), []byte{0}); {
		case ended && len(text) == 0:
			return "", unix.ENOENT
		case ended:
			return string(text), nil
		case len(text) < size:
			return "", unix.EFAULT
		}
	}
	return "", unix.ENAMETOOLONG
}
