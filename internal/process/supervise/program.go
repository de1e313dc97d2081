package supervise

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/process/gate"
	"github.com/hiploader/hiploader/internal/process/reaper"
	"github.com/hiploader/hiploader/internal/process/sandbox"
	"github.com/hiploader/hiploader/internal/process/sanitizer"
)

// Program is an executable under test. It is confined, limited and traced as a plugin is.
// It runs in the host's working folder, with no input.
type Program struct {
	Path    string
	Args    []string // without the program's name
	Sandbox sandbox.Policy
	Limits  reaper.Limits
	Timeout time.Duration
	// Untraced gives up stacks, for a program that traces itself.
	Untraced bool
	// Stdout and Stderr, if set, get what it prints, unchanged. If they are equal, the two streams keep their order.
	Stdout, Stderr io.Writer
	// ReportFlag, if set, is the start of one more argument, whose end is the path of a file for the program to write.
	ReportFlag string
}

// MaxReportBytes bounds what is read of a program's report.
const MaxReportBytes = 64 << 20

// Exit is how a Program ended.
type Exit struct {
	Code int
	// Fault is set, and Code is not, unless it exited by itself with no sanitizer's report.
	Fault  *driver.Fault
	Output string // an excerpt of what it printed
	Report []byte
	Hint   string // what the sandbox refused, and how to allow it

	Pid         int
	Protections []string
	Elapsed     time.Duration
}

// Run returns once nothing is left of the program. An error means that it could not be started, or that ctx was cancelled.
func (p Program) Run(ctx context.Context) (exit Exit, err error) {
	r := &programRun{Program: p}
	defer r.release()
	if err := r.start(ctx); err != nil {
		return exit, err
	}
	child, began := r.child, time.Now()
	limited, cancel := context.WithTimeout(ctx, p.Timeout)
	defer cancel()
	defer context.AfterFunc(limited, func() {
		if errors.Is(ctx.Err(), context.Canceled) {
			child.Abandon()
		} else {
			child.Inspect()
			time.AfterFunc(inspectLimit, child.Abandon)
		}
	})()
	failure, _ := io.ReadAll(io.LimitReader(r.gate, maxHandshake)) // a successful exec closes it
	end, err := r.child.AwaitEnd()
	exit = Exit{Pid: r.child.Pid, Protections: r.child.Protections, Elapsed: time.Since(began)}
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return exit, ctx.Err()
	case err != nil:
		return exit, driver.ErrSupervisorDied
	case len(failure) > 0:
		exit.Hint = sandbox.Hint(r.refusals.take())
		return exit, fmt.Errorf("cannot run %s: %s", p.Path, failure)
	}
	cause := end.Exceeded
	if cause == nil {
		cause = &driver.Fault{Kind: driver.Timeout, Message: fmt.Sprint("still running after ", p.Timeout), Cause: context.DeadlineExceeded}
		if ctx.Err() != nil {
			cause.Message = "did not finish in time"
		}
	}
	err = r.finish(ctx, &exit, end, cause)
	return exit, err
}

// programRun holds what one run of a Program must release.
type programRun struct {
	Program
	child                    *reaper.Child
	refusals, stdout, stderr *pipe // the last two may be one
	gate, report             *os.File
}

func (r *programRun) start(ctx context.Context) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := r.prepare(); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, r.child.Abandon)()
	scratch := r.child.Scratch
	env := append([]string{"TEST_TMPDIR=" + scratch + "/"}, r.Sandbox.Environment(scratch)...) // GoogleTest's TMPDIR
	args := append([]string{r.Path}, r.Args...)
	if strings.Contains(strings.Join(slices.Concat(args, env), ""), "\x00") {
		return errors.New("an argument or a variable cannot hold a NUL byte")
	}
	if r.ReportFlag != "" { // it is kept open, as the folder goes when the program ends
		if r.report, err = os.Create(filepath.Join(scratch, "hiploader-report")); err != nil {
			return err
		}
		args = append(args, r.ReportFlag+r.report.Name())
	}
	dir, err := os.Getwd()
	if err != nil { // the host's working folder has been removed
		dir = scratch
	}
	const self = "/proc/self/exe"
	rules, err := r.Sandbox.Rules(self, dir, scratch)
	if err != nil {
		return err
	}
	err = r.child.Start(reaper.Command{
		Path: self, Args: []string{r.Path}, Env: []string{gate.Variable + "=1", "HOME=" + scratch, "GOMAXPROCS=1"},
		Dir: dir, Rules: rules, Limits: r.Limits, Native: !r.Untraced,
	})
	if err != nil {
		return errors.Join(ctx.Err(), err)
	}
	_, err = r.gate.Write(gate.Request(args, withSanitizerOptions(env)))
	return err
}

// prepare makes the pipes and the gate's socket, and hands their far ends to the reaper.
func (r *programRun) prepare() (err error) {
	var writers []int
	defer func() {
		for _, writer := range writers {
			unix.Close(writer)
		}
	}()
	open := func(flags int, to io.Writer) (p *pipe) {
		if err == nil {
			var writer int
			if p, writer, err = newPipe(flags); err == nil {
				writers, p.to, p.verbatim = append(writers, writer), to, true
			}
		}
		return p
	}
	r.refusals, r.stdout = open(unix.O_NONBLOCK, nil), open(0, r.Stdout)
	if r.stderr = r.stdout; r.Stderr != r.Stdout {
		r.stderr = open(0, r.Stderr)
	}
	if err != nil {
		return err
	}
	// A reader that pauses gets a pipe's worth each millisecond. If this is refused, a flood is only slower.
	_, _ = unix.FcntlInt(uintptr(writers[1]), unix.F_SETPIPE_SZ, 256<<10)
	var far *os.File
	if r.gate, far, err = commandSocket(); err != nil {
		return err
	}
	defer far.Close()
	if r.child, err = reaper.Prepare(writers[0], writers[1], writers[len(writers)-1], []*os.File{far}); err != nil {
		return err
	}
	go r.stdout.follow()
	if r.stderr != r.stdout {
		go r.stderr.follow()
	}
	return nil
}

func (r *programRun) finish(ctx context.Context, exit *Exit, end reaper.End, cause *driver.Fault) (err error) {
	// The next run may need a lock or a port that this one held.
	r.child.Abandon()
	r.child.Release()
	r.child = nil
	r.stdout.flush(ctx)
	r.stderr.flush(ctx)
	exit.Output = r.stdout.take() + r.stderr.take()
	if r.Stdout != nil {
		_, _ = r.Stdout.Write(end.Unflushed) // as for the rest of the output
	}
	exit.Code, exit.Hint = end.Status.ExitStatus(), sandbox.Hint(r.refusals.take())
	if reported := exit.Code == sanitizer.ExitStatus && sanitizer.LastReport(exit.Output).Message != ""; reported || !end.Status.Exited() {
		exit.Code, exit.Fault = 0, end.Explain(cause, exit.Output)
		if exit.Output = exit.Fault.Output; reported {
			exit.Hint = "" // the refusals are its symbolizer's
		}
	}
	if r.report != nil {
		exit.Report, err = io.ReadAll(io.LimitReader(r.report, MaxReportBytes))
	}
	return err
}

func (r *programRun) release() {
	if r.child != nil {
		go r.child.Release() // the reaper removes what is left, so nobody need wait
	}
	for _, p := range []*pipe{r.refusals, r.stdout, r.stderr} {
		if p != nil {
			p.close()
		}
	}
	r.gate.Close()
	r.report.Close()
}
