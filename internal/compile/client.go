package compile

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/run"
	"github.com/hiploader/hiploader/internal/process/reaper"
	"github.com/hiploader/hiploader/internal/process/supervise"
	"github.com/hiploader/hiploader/internal/text/excerpt"
)

// runJob has a worker compile, and words what went wrong.
func (t Toolchain) runJob(ctx context.Context, j job) (run.Output, error) {
	if err := errors.Join(ctx.Err(), t.checkReads(j, nil)); err != nil {
		return run.Output{}, err
	}
	r, outcome, err := t.Workers.run(ctx, t.command(j), j)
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

func (t Toolchain) command(j job) supervise.Command {
	return supervise.Command{
		Path: "/proc/self/exe", Name: "hiploader-compiler", Sandbox: t.policy(j), MemoryLimit: t.MemoryLimit, ScratchLimit: t.ScratchLimit, ProcessLimit: t.ProcessLimit,
		Env: []string{
			workerVariable + "=1", "LC_ALL=C",
			"GODEBUG=asyncpreemptoff=1", // a signal between the worker's threads would wait for the sandbox's broker
			// A compiler's heap grows and shrinks fast. Kept, and in huge pages, it takes far fewer page faults.
			"GLIBC_TUNABLES=glibc.malloc.top_pad=16777216:glibc.malloc.mmap_threshold=33554432:glibc.malloc.trim_threshold=134217728:glibc.malloc.hugetlb=1",
		},
	}
}

// outcome is what a job left besides its reply. End is set if the worker ended.
type outcome struct {
	reaper.End
	Output string // an excerpt of what it printed
	Hint   string // what the sandbox refused, and how to allow it
}

// worker is the host's handle on a worker process.
type worker struct {
	*supervise.Running
	jobs int // that it has been given
}

// do has a reply only if the worker lives, or has exited with status 0. Unless stay
// is set it ends the worker, and it reports whether the worker can take another job.
func (w *worker) do(ctx context.Context, j job, stay bool) (r reply, o outcome, alive bool, err error) {
	cancel := context.AfterFunc(ctx, w.Kill)
	defer cancel()
	// The host writes the headers while the worker starts. NVRTC and hiprtc have their own.
	if w.jobs++; w.jobs == 1 && (j.Library != nil || j.Target.Backend == driver.CPU) {
		err = run.Scratch(w.Scratch).WriteHeaders(j.Target.Backend)
	}
	if err != nil {
		r.Unavailable, stay = &driver.UnavailableError{Reason: "cannot write the HIP headers: " + err.Error(), Remedy: "set TMPDIR"}, false
	} else if writeMessage(w.Socket, j) != nil || msgpack.NewDecoder(io.LimitReader(w.Socket, 2*maxImageBytes)).Decode(&r) != nil {
		r, stay = reply{Failure: &driver.CompileError{Message: "the compiler ended without a result"}}, false
	}
	// A refusal may have shaped a precompiled header, and later jobs would not know of it.
	if o.Output, o.Hint = w.Printed(); stay && o.Hint == "" && cancel() {
		return r, o, true, nil
	}
	o.End, err = w.Wait()
	output, hint := w.Printed()
	o.Output, o.Hint = o.Output+output, cmp.Or(o.Hint, hint)
	return r, o, false, err
}
