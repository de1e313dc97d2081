package supervise

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hashicorp/go-plugin"
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/process/reaper"
	"github.com/hiploader/hiploader/internal/process/sandbox"
	"github.com/hiploader/hiploader/internal/text/excerpt"
)

// Command is a program that is no plugin: it does one job and exits. It runs in
// the host's working folder, with a scratch folder of its own as TMPDIR.
type Command struct {
	Path        string
	Name        string     // for ps
	Env         []string   // NAME=VALUE, beyond what the sandbox lets through
	Files       []*os.File // become descriptors 3 and up
	Sandbox     sandbox.Policy
	MemoryLimit int64 // resident bytes of the process tree; 0 for most of what is free
}

// Outcome is how a Command ended.
type Outcome struct {
	reaper.End
	Output string // an excerpt of what it printed
	Hint   string // what the sandbox refused, and how to allow it
}

// Run returns when nothing is left of the command. The end of ctx kills it.
func (c Command) Run(ctx context.Context) (outcome Outcome, err error) {
	if insidePlugin() {
		return c.runAsChild(ctx)
	}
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
	child, err := reaper.Prepare(refusalsWriter, outputWriter, outputWriter, c.Files)
	unix.Close(refusalsWriter)
	unix.Close(outputWriter)
	if err != nil {
		return outcome, err
	}
	defer child.Release()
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
		Path: c.Path, Args: []string{c.Name}, Env: c.environment(child.Scratch), Dir: dir, Rules: rules, MemoryLimit: c.MemoryLimit,
	})
	if err != nil {
		return outcome, err
	}
	go output.follow()
	if outcome.End, err = child.AwaitEnd(); err != nil {
		return outcome, errors.New("the process that supervises it was killed")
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
func (c Command) runAsChild(ctx context.Context) (Outcome, error) {
	scratch, err := os.MkdirTemp("", "")
	if err != nil {
		return Outcome{}, err
	}
	defer os.RemoveAll(scratch)
	output := excerpt.Buffer{HeadBytes: headBytes, TailBytes: tailBytes}
	cmd := exec.CommandContext(ctx, c.Path)
	cmd.Args, cmd.Env = []string{c.Name}, slices.Concat(os.Environ(), []string{"TMPDIR=" + scratch}, c.Env)
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = &output, &output, c.Files
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return unix.Kill(-cmd.Process.Pid, unix.SIGKILL) }
	cmd.WaitDelay = time.Second // for a descendant that keeps the pipe open
	if err := cmd.Run(); cmd.ProcessState == nil {
		return Outcome{}, err
	}
	outcome := Outcome{Output: output.String()}
	outcome.Status = unix.WaitStatus(cmd.ProcessState.Sys().(syscall.WaitStatus))
	return outcome, nil
}
