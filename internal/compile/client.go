package compile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/run"
	"github.com/hiploader/hiploader/internal/process/supervise"
	"github.com/hiploader/hiploader/internal/text/excerpt"
)

// runJob is the host's side of a worker.
func (t Toolchain) runJob(ctx context.Context, j job) (run.Output, error) {
	if err := errors.Join(ctx.Err(), t.checkReads(j, nil)); err != nil {
		return run.Output{}, err
	}
	r, outcome, err := t.runWorker(ctx, j)
	switch {
	case err != nil:
		return run.Output{}, err
	case outcome.Exceeded != nil:
		return run.Output{}, &driver.CompileError{Message: "the compiler " + outcome.Exceeded.Message}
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
	switch {
	case r.Unavailable != nil:
		r.Unavailable.Remedy = cmp.Or(outcome.Hint, r.Unavailable.Remedy)
		return run.Output{}, r.Unavailable
	case r.Failure != nil:
		return run.Output{}, &driver.CompileError{Message: r.Failure.Message, Hint: outcome.Hint, Log: excerpt.Of(outcome.Output+r.Failure.Log, 2*run.LogBytes)}
	}
	r.Output.Log = excerpt.Of(outcome.Output+r.Output.Log, 2*run.LogBytes)
	r.Output.SandboxOnly = outcome.Hint != "" || t.mayHideReads(j)
	return r.Output, nil
}

// runWorker has a reply only if the worker exits with status 0.
func (t Toolchain) runWorker(ctx context.Context, j job) (r reply, outcome supervise.Outcome, err error) {
	var talkErr error
	outcome, err = supervise.Command{
		Path: "/proc/self/exe", Name: "hiploader-compiler", Sandbox: t.policy(j), MemoryLimit: t.MemoryLimit, ScratchLimit: t.ScratchLimit, ProcessLimit: t.ProcessLimit,
		// A signal between the worker's threads would wait for the sandbox's broker.
		Env: []string{workerVariable + "=1", "LC_ALL=C", "GODEBUG=asyncpreemptoff=1"},
		Talk: func(scratch string, socket io.ReadWriter) {
			// The host writes the headers while the worker starts. NVRTC and hiprtc have their own.
			if j.Library != nil || j.Target.Backend == driver.CPU {
				if err := run.Scratch(scratch).WriteHeaders(j.Target.Backend); err != nil {
					r.Unavailable = &driver.UnavailableError{Reason: "cannot write the HIP headers: " + err.Error(), Remedy: "set TMPDIR"}
					return
				}
			}
			if talkErr = writeMessage(socket, j); talkErr == nil {
				talkErr = msgpack.NewDecoder(io.LimitReader(socket, 2*maxImageBytes)).Decode(&r)
			}
		},
	}.Run(ctx)
	if err != nil {
		return r, outcome, fmt.Errorf("cannot run the compiler: %w", err)
	}
	if talkErr != nil {
		r = reply{Failure: &driver.CompileError{Message: "the compiler ended without a result"}}
	}
	return r, outcome, nil
}
