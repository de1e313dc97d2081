package supervise

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/hashicorp/go-plugin"
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/process/reaper"
	"github.com/hiploader/hiploader/internal/process/sandbox"
)

// Command is a program that is no plugin, such as a compiler. It runs in the
// host's working folder, with a scratch folder of its own as TMPDIR.
type Command struct {
	Path         string
	Name         string   // for ps
	Env          []string // NAME=VALUE, beyond what the sandbox lets through
	Sandbox      sandbox.Policy
	MemoryLimit  int64 // resident bytes of the process tree; 0 for most of what is free
	ScratchLimit int64 // bytes; 0 for the reaper's default
	ProcessLimit int   // 0 for the reaper's default
}

// CommandSocket is the descriptor on which a Command's program talks to the host.
const CommandSocket = 3

// Running is a Command that has started. It must be waited for.
type Running struct {
	Scratch string
	// Socket is the other end of the program's CommandSocket. It closes when the program ends.
	Socket io.ReadWriter

	socket           *os.File
	output, refusals *pipe
	kill             func()
	await            func() (reaper.End, error)
}

// Printed returns an excerpt of what the program has printed since the last call,
// and a hint that says what the sandbox refused it meanwhile.
func (r *Running) Printed() (output, hint string) {
	return r.output.take(), sandbox.Hint(r.refusals.take())
}

// Kill ends the program, and any read or write of the Socket.
func (r *Running) Kill() {
	r.socket.Close()
	r.kill()
}

// Wait closes the Socket, and waits for the program to end.
func (r *Running) Wait() (reaper.End, error) {
	defer r.closePipes()
	r.socket.Close()
	return r.await()
}

func (r *Running) closePipes() {
	r.output.close()
	r.refusals.close()
}

// Start runs the command.
func (c Command) Start() (_ *Running, err error) {
	near, far, err := commandSocket()
	if err != nil {
		return nil, err
	}
	defer far.Close()
	r := &Running{Socket: near, socket: near}
	var refusalsWriter, outputWriter int
	if r.refusals, refusalsWriter, err = newPipe(unix.O_NONBLOCK); err != nil {
		return nil, errors.Join(err, near.Close())
	}
	defer unix.Close(refusalsWriter)
	if r.output, outputWriter, err = newPipe(0); err != nil {
		r.refusals.close()
		return nil, errors.Join(err, near.Close())
	}
	output := os.NewFile(uintptr(outputWriter), "output")
	defer output.Close()
	if insidePlugin() {
		err = c.startAsChild(r, far, output)
	} else {
		err = c.startByReaper(r, far, refusalsWriter, outputWriter)
	}
	if err != nil {
		near.Close()
		r.closePipes()
		return nil, err
	}
	go r.output.follow()
	return r, nil
}

func commandSocket() (near, far *os.File, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	_ = unix.SetNonblock(pair[0], true) // cannot fail, and lets Close end a read
	return os.NewFile(uintptr(pair[0]), "command"), os.NewFile(uintptr(pair[1]), "host"), nil
}

func (c Command) startByReaper(r *Running, socket *os.File, refusals, output int) error {
	child, err := reaper.Prepare(refusals, output, output, []*os.File{socket})
	if err != nil {
		return err
	}
	dir, err := os.Getwd()
	if err != nil { // the host's working folder has been removed
		dir = child.Scratch
	}
	rules, err := c.Sandbox.Rules(c.Path, dir, child.Scratch)
	if err == nil {
		err = child.Start(reaper.Command{
			Path: c.Path, Args: []string{c.Name}, Env: c.environment(child.Scratch), Dir: dir, Rules: rules,
			Limits: reaper.Limits{Memory: c.MemoryLimit, Scratch: c.ScratchLimit, Processes: c.ProcessLimit},
		})
	}
	if err != nil {
		go child.Release()
		return err
	}
	r.Scratch, r.kill = child.Scratch, child.Abandon
	r.await = func() (reaper.End, error) {
		defer func() { go child.Release() }() // the reaper removes what is left, so nobody need wait
		end, err := child.AwaitEnd()
		if err != nil {
			return end, driver.ErrSupervisorDied
		}
		return end, nil
	}
	return nil
}

func (c Command) environment(scratch string) []string {
	// Environ keeps the last entry of each name.
	return (&exec.Cmd{Env: slices.Concat(c.Sandbox.Environment(scratch), c.Env)}).Environ()
}

// insidePlugin recognises the socket folder that Start gives every plugin.
func insidePlugin() bool {
	return strings.HasPrefix(os.Getenv(plugin.EnvUnixSocketDir), "/proc/self/fd/")
}

// startAsChild is for a plugin, whose sandbox, limits and reaper cover its children.
func (c Command) startAsChild(r *Running, socket, output *os.File) (err error) {
	if r.Scratch, err = os.MkdirTemp("", ""); err != nil {
		return err
	}
	cmd := exec.Command(c.Path)
	cmd.Args, cmd.Env = []string{c.Name}, slices.Concat(os.Environ(), []string{"TMPDIR=" + r.Scratch}, c.Env)
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = output, output, []*os.File{socket}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return errors.Join(err, os.Remove(r.Scratch))
	}
	r.kill = func() { _ = unix.Kill(-cmd.Process.Pid, unix.SIGKILL) } // fails if it has ended
	r.await = func() (end reaper.End, err error) {
		defer os.RemoveAll(r.Scratch)
		if err := cmd.Wait(); cmd.ProcessState == nil {
			return end, err
		}
		end.Status = unix.WaitStatus(cmd.ProcessState.Sys().(syscall.WaitStatus))
		return end, nil
	}
	return nil
}
