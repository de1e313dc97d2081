package engine

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/host/report"
)

// Options say how a plan is run.
type Options struct {
	// Config is that of every plugin process.
	Config host.Config
	// OneDevice keeps to Config.Device. Otherwise several checks use every GPU.
	OneDevice bool
	// Jobs bounds the checks that run at once, and likewise the compiles. By
	// default it suits the cores and the devices.
	Jobs int
	// CompilerOptions follow each check's own.
	CompilerOptions []string
	// FailFast ends the run at the first step that does not pass.
	FailFast bool

	// OnStep is called as each step ends, and OnCheck as each check does, never
	// two at once. Either may be nil. An error ends the run.
	OnStep  func(*report.Step) error
	OnCheck func()
}

// compileAhead bounds the checks that are compiled and waiting for a device.
const compileAhead = 64

// Run makes the checks, and reports their steps in the plan's order. If ctx
// ends, the report holds the steps that had finished and is marked interrupted.
func (p *Plan) Run(ctx context.Context, options Options) *report.Report {
	if options.Config.Logger == nil {
		options.Config.Logger = hclog.NewNullLogger()
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	r := &run{plan: p, options: options, record: newRecord(p, options, stop)}
	for _, b := range batches(p.Checks, options.Config) {
		if running.Err() == nil {
			r.runBatch(running, b)
		}
	}
	return r.record.finish(ctx.Err() != nil)
}

type run struct {
	plan    *Plan
	options Options
	record  *record
}

func (r *run) runBatch(ctx context.Context, b *batch) {
	ctx, stopStarting := context.WithCancel(ctx)
	stations := openStations(ctx, b, r.options)
	waiting := make(chan int, len(b.checks))
	for _, i := range b.checks {
		waiting <- i
	}
	close(waiting)
	prepared := make(chan job, compileAhead)

	var compilers, workers sync.WaitGroup
	for range min(cmp.Or(r.options.Jobs, runtime.GOMAXPROCS(0)), len(b.checks)) {
		compilers.Go(func() {
			for i := range waiting {
				if ctx.Err() == nil {
					prepared <- r.prepare(ctx, i, stations[0])
				}
			}
		})
	}
	for _, on := range seats(stations, r.options.Jobs, len(b.checks)) {
		workers.Go(func() {
			for j := range prepared {
				r.execute(ctx, j, on)
			}
		})
	}
	compilers.Wait()
	close(prepared)
	workers.Wait()

	stopStarting()
	for _, s := range stations {
		workers.Go(s.pool.close)
	}
	workers.Wait()
}

// job is a check on its way from the compilers to a device.
type job struct {
	task
	index    int
	builtFor *driver.Target // nil if any device will do
}

func (r *run) prepare(ctx context.Context, index int, on *station) job {
	check := &r.plan.Checks[index]
	b := &builder{plan: r.plan, check: check, on: on, options: r.options.CompilerOptions, phase: report.Start}
	began := time.Now()
	t, err := check.Work.prepare(ctx, b)
	if err != nil {
		step := failedStep(b.phase, err, began)
		t = task{run: func(_ context.Context, _ *station, emit func(report.Step)) { emit(step) }}
	}
	return job{task: t, index: index, builtFor: b.builtFor}
}

func (r *run) execute(ctx context.Context, j job, on *station) {
	if j.builtFor != nil && ctx.Err() == nil && !on.runs(*j.builtFor) {
		r.cleanUp(j)
		j = r.prepare(ctx, j.index, on)
	}
	defer r.cleanUp(j)
	if ctx.Err() != nil {
		return
	}
	check, whole := &r.plan.Checks[j.index], true
	j.run(ctx, on, func(s report.Step) {
		if ctx.Err() != nil {
			// Stopping a step is no verdict on it.
			whole = false
			return
		}
		s.Plugin, s.Name = cmp.Or(s.Plugin, check.Plugin), cmp.Or(check.Name, s.Name, "start")
		check.judge(&s)
		if s.Status != report.Pass {
			s.Command = check.Command
		}
		r.record.step(j.index, s)
	})
	if whole {
		r.record.checkDone()
	}
}

func (r *run) cleanUp(j job) {
	if j.cleanup != nil {
		_ = j.cleanup() // a scratch file that stays changes no verdict
	}
}
