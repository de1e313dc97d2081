package compile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/vmihailenco/msgpack/v5"
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/run"
	"github.com/hiploader/hiploader/internal/process/supervise"
	"github.com/hiploader/hiploader/internal/text/excerpt"
)

// maxReplyBytes keeps the host small, whatever a source asks its compiler for.
const maxReplyBytes = 256 << 20

// runJob is the host's side of a worker.
func (t Toolchain) runJob(ctx context.Context, j job) (run.Output, error) {
	if err := errors.Join(ctx.Err(), t.checkReads(j, nil)); err != nil {
		return run.Output{}, err
	}
	r, outcome, err := t.runWorker(ctx, j)
	switch {
	case err != nil:
		return run.Output{}, err
	case outcome.MemoryLimit > 0:
		return run.Output{}, &driver.CompileError{
			Message: "the compiler used more than " + humanize.IBytes(uint64(outcome.MemoryLimit)) + " of memory (raise the limit with --memory)",
		}
	case outcome.Status != 0:
		// NVRTC can crash on name expressions after an error in the source, and lose its log.
		if j.Program != nil && len(j.Program.Names) > 0 {
			unnamed := *j.Program
			unnamed.Names = nil
			if _, err := t.runJob(ctx, job{Target: j.Target, Program: &unnamed}); err != nil {
				return run.Output{}, err
			}
		}
		r.Failure = run.Failure("the compiler", outcome.Status, "")
	}
	hint := outcome.Hint
	if hint != "" {
		hint = "; " + hint
	}
	switch {
	case r.Unavailable != nil:
		r.Unavailable.Reason += hint
		return run.Output{}, r.Unavailable
	case r.Failure != nil:
		return run.Output{}, &driver.CompileError{Message: r.Failure.Message + hint, Log: excerpt.Of(outcome.Output+r.Failure.Log, 2*run.LogBytes)}
	}
	r.Output.Log, r.Output.Refused = excerpt.Of(outcome.Output+r.Output.Log, 2*run.LogBytes), hint != ""
	return r.Output, nil
}

// runWorker has a reply only if the worker exits with status 0.
func (t Toolchain) runWorker(ctx context.Context, j job) (r reply, outcome supervise.Outcome, err error) {
	fd, err := unix.MemfdCreate("job", unix.MFD_CLOEXEC)
	if err != nil {
		return r, outcome, err
	}
	file := os.NewFile(uintptr(fd), "job")
	defer file.Close()
	if err := writeMessage(file, j); err != nil {
		return r, outcome, err
	}
	jobBytes, _ := file.Seek(0, io.SeekCurrent) // a memfd can seek
	_, _ = file.Seek(0, io.SeekStart)

	outcome, err = supervise.Command{
		Path: "/proc/self/exe", Name: "hiploader-compiler", Files: []*os.File{file},
		// A signal between the worker's threads would wait for the sandbox's broker.
		Env:     []string{workerVariable + "=1", "LC_ALL=C", "GODEBUG=asyncpreemptoff=1"},
		Sandbox: t.policy(j), MemoryLimit: t.MemoryLimit,
	}.Run(ctx)
	if err != nil {
		return r, outcome, fmt.Errorf("cannot run the compiler: %w", err)
	}
	end, _ := file.Seek(0, io.SeekEnd)
	switch {
	case outcome.Status != 0:
	case end-jobBytes > maxReplyBytes:
		r.Failure = &driver.CompileError{Message: fmt.Sprintf("the compiled code is larger than the %d MiB that it may be", maxReplyBytes>>20)}
	case msgpack.NewDecoder(io.NewSectionReader(file, jobBytes, maxReplyBytes)).Decode(&r) != nil:
		r = reply{Failure: &driver.CompileError{Message: "the compiler ended without a result"}}
	}
	return r, outcome, nil
}
