package sandbox

import (
	"errors"
	"runtime"
	"structs"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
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

// answered is for a call that has had its response, or will get it later.
var answered = response{id: 1}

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
		l.respond(&c, decide(&c))
	}
}

func (l *listener) respond(c *call, reply response) {
	if reply != answered {
		reply.id = c.id
		_, _ = l.request(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&reply))
	}
}

// pending reports whether the caller is still waiting.
func (l *listener) pending(c *call) bool {
	_, err := l.request(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.id))
	return err == nil
}

// addFd ends an open by moving fd to the caller. Signals must be blocked: if one
// interrupted the request, the caller's open would return descriptor 0.
func (l *listener) addFd(c *call, fd, openFlags int) response {
	defer unix.Close(fd)
	addition := struct { // seccomp_notif_addfd
		_                             structs.HostLayout
		id                            uint64
		flags, source, _, targetFlags uint32
	}{id: c.id, flags: unix.SECCOMP_ADDFD_FLAG_SEND, source: uint32(fd), targetFlags: uint32(openFlags & unix.O_CLOEXEC)}
	_, err := l.request(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&addition))
	if err == nil {
		return answered
	}
	if errors.Is(err, unix.EINVAL) { // Linux 5.13 needs the response as a second step
		addition.flags = 0
		var given int
		if given, err = l.request(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&addition)); err == nil {
			return response{value: int64(given)}
		}
	}
	return finish(err)
}

// blockSignals keeps the goroutine on its thread, and signals off that, until undo is called.
func blockSignals() (undo func()) {
	runtime.LockOSThread()
	var all, before unix.Sigset_t
	all.Val[0] = ^all.Val[0] &^ (1<<(unix.SIGSEGV-1) | 1<<(unix.SIGBUS-1) | 1<<(unix.SIGFPE-1)) // Go's panics
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &all, &before)                                      // fails only for bad arguments
	return func() {
		_ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil)
		runtime.UnlockOSThread()
	}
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

// canBroker reports whether this process may use openat2.
var canBroker = sync.OnceValue(func() bool { return location{rest: "/"}.resolve() != "" })
