package sandbox

import (
	"bytes"
	"errors"
	"structs"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/sys/procfs"
)

// listener is the seccomp descriptor on which filtered system calls wait for the broker.
type listener struct{ fd int }

// call is the kernel's seccomp_notif.
type call struct {
	_      structs.HostLayout
	id     uint64
	thread uint32
	_      uint32
	number int32
	_      uint32
	_      uint64
	args   [6]uint64
}

// response is the kernel's seccomp_notif_resp.
type response struct {
	_     structs.HostLayout
	id    uint64
	value int64
	errno int32
	flags uint32
}

// proceed leaves the call to the kernel, and so to Landlock.
var proceed = response{flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}

// finish ends the call with err, which is nil or an errno.
func finish(err error) response {
	if err == nil {
		return response{}
	}
	errno := unix.EACCES
	errors.As(err, &errno)
	return response{errno: -int32(errno)}
}

func newListener(fd int) *listener {
	// Switching straight between caller and listener is faster, where the kernel can.
	_ = unix.IoctlSetInt(fd, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	return &listener{fd: fd}
}

// serve answers calls until no filtered process is left.
func (l *listener) serve(decide func(*call) response) {
	defer unix.Close(l.fd)
	for {
		ready := []unix.PollFd{{Fd: int32(l.fd), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, -1); err != nil && !errors.Is(err, unix.EINTR) {
			return
		}
		if ready[0].Revents&unix.POLLHUP != 0 {
			return
		}
		if ready[0].Revents&unix.POLLIN == 0 {
			continue
		}
		// Either request fails if the caller has just been killed or interrupted.
		var c call
		if _, err := l.request(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&c)); err != nil {
			continue
		}
		reply := decide(&c)
		reply.id = c.id
		_, _ = l.request(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&reply))
	}
}

// addFd ends the call by handing the caller a copy of fd.
func (l *listener) addFd(c *call, fd int, options uint32) response {
	addition := struct { // seccomp_notif_addfd
		_                           structs.HostLayout
		id                          uint64
		_, source, _, targetOptions uint32
	}{id: c.id, source: uint32(fd), targetOptions: options}
	given, err := l.request(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&addition))
	if err != nil {
		return finish(err)
	}
	return response{value: int64(given)}
}

func (l *listener) request(code uintptr, argument unsafe.Pointer) (int, error) {
	for {
		result, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(l.fd), code, uintptr(argument))
		if errno == 0 {
			return int(result), nil
		}
		if errno != unix.EINTR {
			return 0, errno
		}
	}
}

// read copies as much of the caller's memory as is mapped, up to a page.
func (c *call) read(address uint64, size int) []byte {
	data := make([]byte, size)
	n, _ := procfs.ReadMemory(int(c.thread), data, address)
	return data[:n]
}

// text reads a path. It is empty if it cannot be read.
func (c *call) text(address uint64) string {
	for _, size := range []int{256, unix.PathMax} {
		if text, _, ended := bytes.Cut(c.read(address, size), []byte{0}); ended {
			return string(text)
		}
	}
	return ""
}
