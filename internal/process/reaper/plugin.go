package reaper

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"syscall"

	"github.com/vmihailenco/msgpack/v5"
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/process/crash"
)

// plugin is the reaper's record of a process that it started.
type plugin struct {
	pid      int
	tracer   *crash.Tracer
	shared   []int // files that the host shares with it
	scratch  string
	limits   Limits
	exceeded atomic.Pointer[driver.Fault]
	// earlierKills is how many processes of the cgroup the kernel had killed when the plugin started.
	earlierKills int64
}

// run starts one plugin, waits for it to end, and removes its processes and scratch folder.
func (c *children) run(scratch string, files []int, hostGone <-chan struct{}) {
	channel, err := unixConn(files[channelFile])
	if err != nil {
		closeAll(files[refusalsFile:])
		return
	}
	defer channel.Close()
	defer removeScratch(scratch)
	requests, replies := bufio.NewReader(channel), func(reply any) { _ = send(channel, reply) }

	var command Command
	if err := msgpack.NewDecoder(requests).Decode(&command); err != nil {
		closeAll(files[refusalsFile:])
		return
	}
	p := &plugin{shared: files[fixedFiles:], scratch: scratch, limits: command.Limits.withDefaults(scratch), earlierKills: ownCgroup().Kills()}
	defer closeAll(p.shared)
	protections, err := c.start(p, command, scratch, files)
	if err != nil {
		reply := started{Error: err.Error()}
		errors.As(err, &reply.Unavailable)
		replies(reply)
		return
	}

	ready := func() { replies(started{Pid: p.pid, Protections: protections}) }
	canary := SocketFolderFd(len(p.shared))
	if command.Native {
		canary = crash.Native
	} else if command.SocketFolder == "" {
		canary = crash.Untraced
	}
	var forked func()
	if command.Rules != nil { // unconfined, a child may be a debugger or a setuid program
		forked = func() { c.monitor.forked(p) }
	}
	c.monitor.add(p, func() *crash.Tracer {
		return crash.Trace(p.pid, canary, ready, forked, func(ending crash.Ending) {
			replies(p.end(ending))
		})
	})
	// If the machine runs out of memory first, the OOM killer should pick the plugin.
	_ = os.WriteFile(fmt.Sprintf("/proc/%d/oom_score_adj", p.pid), []byte("1000"), 0)
	go func() {
		for {
			_, err := requests.ReadByte()
			p.tracer.Kill(err == nil)
			if err != nil {
				return
			}
		}
	}()
	select {
	case <-hostGone:
		p.tracer.Kill(false)
	case <-p.tracer.Gone():
	}
	<-p.tracer.Gone()
	c.monitor.remove(p)
	c.killOrphans(p)
}

// SocketFolderFd is the descriptor by which a plugin that was given so many
// files reaches the folder for its socket.
func SocketFolderFd(files int) int { return 3 + files }

func (c *children) start(p *plugin, command Command, scratch string, files []int) (protections []string, err error) {
	defer closeAll(files[stdoutFile : stderrFile+1])
	refusals := dropWhenFull(files[refusalsFile])
	folder, err := unix.Open(cmp.Or(command.SocketFolder, scratch), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, errors.Join(err, refusals.Close())
	}
	defer unix.Close(folder)

	attributes := &syscall.ProcAttr{
		Dir: command.Dir,
		Env: command.Env,
		Sys: &syscall.SysProcAttr{Setsid: true}, // away from the terminal and its Ctrl-C
	}
	for _, fd := range slices.Concat([]int{unix.Stdin}, files[stdoutFile:], []int{folder}) {
		attributes.Files = append(attributes.Files, uintptr(fd))
	}
	fork := func() error {
		// After su, or for root without its capabilities, the folder may be out of reach.
		if errors.Is(unix.Faccessat2(unix.AT_FDCWD, command.Dir, unix.X_OK, unix.AT_EACCESS), unix.EACCES) {
			attributes.Dir = scratch
		}
		return c.register(func() (int, error) {
			pid, err := syscall.ForkExec(command.Path, command.Args, attributes)
			p.pid = pid
			return pid, err
		})
	}
	if command.Rules == nil {
		done := make(chan error)
		go func() {
			runtime.LockOSThread() // so that the thread ends: as a tracer it would take this child's exit status
			done <- fork()
		}()
		return nil, errors.Join(<-done, refusals.Close())
	}
	return command.Rules.Confine(refusals, fork)
}

// dropWhenFull is a non-blocking pipe. An os.File would wait for room in it.
type dropWhenFull int

func (fd dropWhenFull) Write(data []byte) (int, error) { return unix.Write(int(fd), data) }
func (fd dropWhenFull) Close() error                   { return unix.Close(int(fd)) }

func closeAll(files []int) {
	for _, fd := range files {
		unix.Close(fd)
	}
}
