package run

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/text/excerpt"
)

// LogBytes is how much of a log is kept: its first errors, and its last lines,
// which tell of a crash.
const LogBytes = 64 << 10

// Run runs a compiler and returns what it printed. One that fails or crashes gives
// a *driver.CompileError, and one that cannot be started a *driver.UnavailableError.
func (s Scratch) Run(path string, args ...string) (log string, err error) {
	printed := excerpt.Buffer{HeadBytes: LogBytes / 2, TailBytes: LogBytes / 4}
	cmd := exec.Command(path, args...)
	cmd.Stdout, cmd.Stderr = &printed, &printed
	cmd.WaitDelay = time.Second // for a descendant that keeps the pipe open
	err = cmd.Run()
	log = s.Tidy(printed.String())
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return log, Failure(filepath.Base(path), unix.WaitStatus(exit.Sys().(syscall.WaitStatus)), log)
	}
	if cmd.ProcessState == nil {
		return "", &driver.UnavailableError{Reason: fmt.Sprintf("cannot start %s: %v", filepath.Base(path), err)}
	}
	return log, nil
}

// Failure is the error of a compiler that ended badly. The message names the
// first error, since summaries show no log.
func Failure(compiler string, status unix.WaitStatus, log string) *driver.CompileError {
	message := fmt.Sprintf("%s failed with exit status %d", compiler, status.ExitStatus())
	if status.Signaled() {
		message = compiler + " crashed with " + unix.SignalName(status.Signal())
	} else if line := excerpt.FirstError(log); line != "" {
		message += fmt.Sprintf(": %.300s", line)
	}
	return &driver.CompileError{Message: message, Log: log}
}

// Each compiles that many sources, on all cores. Its error is the first by
// position, so the same every time.
func Each(sources int, compile func(i int) error) error {
	failures := make([]error, sources)
	var compiles errgroup.Group
	compiles.SetLimit(runtime.GOMAXPROCS(0))
	for i := range sources {
		compiles.Go(func() error {
			failures[i] = compile(i)
			return nil
		})
	}
	_ = compiles.Wait()
	return cmp.Or(failures...)
}
