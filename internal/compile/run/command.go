package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/text/excerpt"
)

// The first errors explain the rest, and the last lines tell of a crash.
const (
	logHeadBytes = 48 << 10
	logTailBytes = 16 << 10
)

// strayWait bounds the wait for a descendant that keeps the log's pipe open.
const strayWait = time.Second

// Command is one run of a compiler. It works in the caller's folder, where
// relative options point, with the scratch folder as TMPDIR.
type Command struct {
	Path string
	Args []string
	// Name stands for the compiler in messages. It defaults to Path's last element.
	Name string
	// Env is added to this process's environment.
	Env   []string
	Stdin io.Reader
	// Stdout, if set, keeps standard output out of the log.
	Stdout io.Writer
	// Tidy, if set, rewrites the log.
	Tidy func(string) string
}

// Run returns what the command printed, bounded. Several may run at once.
//
// A compiler that fails or crashes gives a *driver.CompileError, and one that
// cannot be started a *driver.UnavailableError. When ctx ends, all that runs in
// s is killed, and the error is a *driver.CompileError that also matches ctx's.
func (s *Scratch) Run(ctx context.Context, c Command) (log string, err error) {
	if c.Name == "" {
		c.Name = filepath.Base(c.Path)
	}
	printed := excerpt.Buffer{HeadBytes: logHeadBytes, TailBytes: logTailBytes}
	cmd := exec.CommandContext(ctx, c.Path, c.Args...)
	cmd.Env = slices.Concat(os.Environ(), []string{"TMPDIR=" + s.Dir, "LC_ALL=C"}, c.Env)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Stdin, &printed, &printed
	if c.Stdout != nil {
		cmd.Stdout = c.Stdout
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: s.janitor.Process.Pid}
	cmd.Cancel = s.kill
	cmd.WaitDelay = strayWait

	err = cmd.Run()
	log = printed.String()
	if c.Tidy != nil {
		log = c.Tidy(log)
	}
	var exit *exec.ExitError
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return log, nil
	case ctx.Err() != nil:
		return log, Stopped(ctx, c.Name, log)
	case errors.As(err, &exit):
		return log, &driver.CompileError{Message: c.Name + " " + howItEnded(exit), Log: log}
	case errors.Is(err, exec.ErrNotFound), errors.Is(err, os.ErrNotExist), errors.Is(err, os.ErrPermission):
		return log, &driver.UnavailableError{Reason: fmt.Sprintf("cannot start %s: %v", c.Name, err)}
	}
	return log, fmt.Errorf("cannot run %s: %w", c.Name, err)
}

func howItEnded(exit *exec.ExitError) string {
	if status := exit.Sys().(syscall.WaitStatus); status.Signaled() {
		return "crashed with " + unix.SignalName(status.Signal())
	}
	return fmt.Sprintf("failed with exit status %d", exit.ExitCode())
}

// Stopped is the error of a compile that ended because ctx did.
func Stopped(ctx context.Context, compiler, log string) error {
	message := compiler + " was interrupted"
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		message = compiler + " did not finish in time"
	}
	return stoppedError{&driver.CompileError{Message: message, Log: log}, ctx.Err()}
}

type stoppedError struct {
	*driver.CompileError
	cause error
}

func (e stoppedError) Unwrap() []error { return []error{e.CompileError, e.cause} }

// Identity describes programs and libraries for driver.Compiler's Identity,
// without running them: it changes when one is replaced or a link is redirected.
func Identity(paths ...string) string {
	var identity strings.Builder
	for _, path := range paths {
		identity.WriteString(path)
		if info, err := os.Stat(path); err == nil {
			resolved, _ := filepath.EvalSymlinks(path)
			fmt.Fprintf(&identity, " %s %d %d", resolved, info.Size(), info.ModTime().UnixNano())
		}
		identity.WriteByte('\n')
	}
	return identity.String()
}
