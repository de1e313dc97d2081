package supervise

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hashicorp/go-plugin"
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/process/reaper"
	"github.com/hiploader/hiploader/internal/process/sandbox"
	"github.com/hiploader/hiploader/internal/text/excerpt"
)

// Command is a program that is no plugin: it does one job and exits. It runs in
// the host's working folder, with a scratch folder of its own as TMPDIR.
type Command struct {
	Path         string
	Name         string   // for ps
	Env          []string // NAME=VALUE, beyond what the sandbox lets through
	Sandbox      sandbox.Policy
	MemoryLimit  int64 // resident bytes of the process tree; 0 for most of what is free
	ScratchLimit int64 // bytes; 0 for the reaper's default
	ProcessLimit int   // 0 for the reaper's default
	// Talk is called as soon as the program has started, with its scratch folder
	// and the other end of its CommandSocket. The socket closes when the program ends.
	Talk func(scratch string, socket io.ReadWriter)
}

// CommandSocket is the descriptor on which a Command's program talks to the host.
const CommandSocket = 3

// Outcome is how a Command ended.
type Outcome struct {
	reaper.End
	Output string // an excerpt of what it printed
	Hint   string // what the sandbox refused, and how to allow it
}

// Run waits for the command to end. The end of ctx kills it.
func (c Command) Run(ctx context.Context) (outcome Outcome, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return outcome, err
	}
	_ = unix.SetNonblock(pair[0], true) // cannot fail, and lets Close end a read
	near, far := os.NewFile(uintptr(pair[0]), "command"), os.NewFile(uintptr(pair[1]), "host")
	defer near.Close()
	defer far.Close()
	defer context.AfterFunc(ctx, func() { near.Close() })()
	talk := func(scratch string) {
		far.Close()
		c.Talk(scratch, near)
		near.Close()
	}
	if insidePlugin() {
		return c.runAsChild(ctx, far, talk)
	}
	return c.runByReaper(ctx, far, talk)
}

func (c Command) runByReaper(ctx context.Context, socket *os.File, talk func(scratch string)) (outcome Outcome, err error) {
	refusals, refusalsWriter, err := newPipe(unix.O_NONBLOCK)
	if err != nil {
		return outcome, err
	}
	defer refusals.close()
	output, outputWriter, err := newPipe(0)
	if err != nil {
		return outcome, errors.Join(err, unix.Close(refusalsWriter))
	}
	defer output.close()
	child, err := reaper.Prepare(refusalsWriter, outputWriter, outputWriter, []*os.File{socket})
	unix.Close(refusalsWriter)
	unix.Close(outputWriter)
	if err != nil {
		return outcome, err
	}
	defer func() { go child.Release() }() // the reaper removes what is left, so nobody need wait
	defer context.AfterFunc(ctx, child.Abandon)()

	dir, err := os.Getwd()
	if err != nil { // the host's working folder has been removed
		dir = child.Scratch
	}
	rules, err := c.Sandbox.Rules(c.Path, dir, child.Scratch)
	if err != nil {
		return outcome, err
	}
	err = child.Start(reaper.Command{
		Path: c.Path, Args: []string{c.Name}, Env: c.environment(child.Scratch), Dir: dir, Rules: rules,
		Limits: reaper.Limits{Memory: c.MemoryLimit, Scratch: c.ScratchLimit, Processes: c.ProcessLimit},
	})
	if err != nil {
		return outcome, err
	}
	go output.follow()
	talk(child.Scratch)
	if outcome.End, err = child.AwaitEnd(); err != nil {
		return outcome, driver.ErrSupervisorDied
	}
	outcome.Output, outcome.Hint = output.take(), sandbox.Hint(refusals.take())
	return outcome, nil
}

func (c Command) environment(scratch string) []string {
	// Environ keeps the last entry of each name.
	return (&exec.Cmd{Env: slices.Concat(c.Sandbox.Environment(scratch), c.Env)}).Environ()
}

// insidePlugin recognises the socket folder that Start gives every plugin.
func insidePlugin() bool {
	return strings.HasPrefix(os.Getenv(plugin.EnvUnixSocketDir), "/proc/self/fd/")
}

// runAsChild is for a plugin, whose sandbox, limits and reaper cover its children.
func (c Command) runAsChild(ctx context.Context, socket *os.File, talk func(scratch string)) (Outcome, error) {
	scratch, err := os.MkdirTemp("", "")
	if err != nil {
		return Outcome{}, err
	}
	defer os.RemoveAll(scratch)
	output := excerpt.Buffer{HeadBytes: headBytes, TailBytes: tailBytes}
	cmd := exec.CommandContext(ctx, c.Path)
	cmd.Args, cmd.Env = []string{c.Name}, slices.Concat(os.Environ(), []string{"TMPDIR=" + scratch}, c.Env)
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = &output, &output, []*os.File{socket}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return unix.Kill(-cmd.Process.Pid, unix.SIGKILL) }
	cmd.WaitDelay = time.Second // for a descendant that keeps the pipe open
	if err := cmd.Start(); err != nil {
		return Outcome{}, err
	}
	talk(scratch)
	if err := cmd.Wait(); cmd.ProcessState == nil {
		return Outcome{}, err
	}
	outcome := Outcome{Output: output.String()}
	outcome.Status = unix.WaitStatus(cmd.ProcessState.Sys().(syscall.WaitStatus))
	return outcome, nil
}
