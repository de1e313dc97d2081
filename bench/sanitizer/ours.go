package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hiploader/hiploader/bench/internal/timing"
	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host"
)

// rig is an isolated device in checked mode, with the kernels loaded both with and without checks.
type rig struct {
	dev            *hip.Device
	code           *hip.Code
	checked, plain *hip.Module
	a, b, c        *hip.Buffer[float32]
	index          *hip.Buffer[int32]
}

func openRig(ctx context.Context, level hip.Sanitize) (r *rig, err error) {
	r = &rig{}
	if r.dev, err = host.Open(ctx, host.Config{Checked: true, Sanitize: level, NoSpare: true}); err != nil {
		return nil, err
	}
	if r.code, err = r.dev.Compile(ctx, hip.Program{Source: kernelSource, File: "kernels.cu"}); err != nil {
		return nil, errors.Join(err, r.dev.Close())
	}
	values, index := make([]float32, elements), make([]int32, elements)
	for i := range values {
		values[i], index[i] = rand.Float32(), rand.Int32N(elements)
	}
	var errs [6]error
	r.checked, errs[0] = r.dev.Load(ctx, r.code)
	r.plain, errs[1] = r.dev.Load(ctx, &hip.Code{Image: r.code.Image, Unchecked: true})
	r.a, errs[2] = hip.Upload(ctx, r.dev, values)
	r.b, errs[3] = hip.Upload(ctx, r.dev, values)
	r.c, errs[4] = hip.Upload(ctx, r.dev, values)
	r.index, errs[5] = hip.Upload(ctx, r.dev, index)
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, errors.Join(err, r.dev.Close())
	}
	return r, nil
}

// times are those of one launch: between two events on the device, and of the launch and a wait as the caller sees them.
type times struct{ kernel, wall time.Duration }

// time returns the medians of that many launches, and the output.
func (r *rig) time(ctx context.Context, m *hip.Module, w work, runs int) (median times, output []float32, err error) {
	kernel, err := m.Kernel(w.kernel)
	if err != nil {
		return median, nil, err
	}
	launch := func() error {
		return kernel.Launch(hip.Over(w.blocks*w.threads, w.threads), r.a, r.b, r.index, r.c, int32(w.n))
	}
	if err := cmp.Or(r.c.Fill(0), r.dev.Wait(ctx)); err != nil {
		return median, nil, err
	}
	if median.wall, err = timing.Repeat(runs, func() error { return cmp.Or(launch(), r.dev.Wait(ctx)) }); err != nil {
		return median, nil, err
	}
	start, _ := r.dev.NewEvent() // neither can fail
	end, _ := r.dev.NewEvent()
	elapsed := make([]time.Duration, runs)
	for i := range elapsed {
		if err := cmp.Or(start.Record(nil), launch(), end.Record(nil), r.dev.Wait(ctx)); err != nil {
			return median, nil, err
		}
		if elapsed[i], err = end.Since(ctx, start); err != nil {
			return median, nil, err
		}
	}
	median.kernel = timing.Median(elapsed)
	output, err = r.c.Download(ctx)
	return median, output, err
}

// measureDefault relies on this: of many equal launches, the default looks for races in the first and in ever fewer of the rest.
func (r *rig) measureDefault(ctx context.Context, rows []row) error {
	runs := 41
	if r.dev.Info().Backend == hip.CPU {
		runs = 1
	}
	for i, w := range works {
		var want, got []float32
		var first times
		var errs [3]error
		rows[i].plain, want, errs[0] = r.time(ctx, r.plain, w, runs)
		first, _, errs[1] = r.time(ctx, r.checked, w, 1)
		rows[i].bounds, got, errs[2] = r.time(ctx, r.checked, w, runs)
		if err := cmp.Or(errs[:]...); err != nil {
			return fmt.Errorf("%s: %w", w.kernel, err)
		}
		if rows[i].first = first.wall; !slices.EqualFunc(got, want, nearlyEqual) {
			return fmt.Errorf("%s: the checks changed its output", w.kernel)
		}
	}
	r.printNotes()
	return nil
}

// nearlyEqual allows for the CPU device's two copies of a kernel, which may fuse a*b+c in different places.
func nearlyEqual(a, b float32) bool { return a == b || max(a-b, b-a) <= 1e-5*max(a, -a, 1) }

func measureAll(ctx context.Context, rows []row) error {
	r, err := openRig(ctx, hip.SanitizeAll)
	if err != nil {
		return err
	}
	defer r.dev.Close()
	for i, w := range works {
		if rows[i].races, _, err = r.time(ctx, r.checked, w, 5); err != nil {
			return fmt.Errorf("%s: %w", w.kernel, err)
		}
	}
	r.printNotes()
	return nil
}

// printNotes shows what was not checked, since that would flatter the times.
func (r *rig) printNotes() {
	for _, note := range r.dev.TakeNotes() {
		fmt.Printf("note at level %s: %s\n", r.dev.Sanitize(), note.Message)
	}
}

func (r *rig) printBadLaunches(ctx context.Context) error {
	const launches = 1000
	kernel, err := r.checked.Kernel("overrun")
	if err != nil {
		return err
	}
	began := time.Now()
	var fault *hip.Fault
	for i := range launches {
		err := cmp.Or(kernel.Launch(hip.Over(32, 32), r.a, r.b, r.index, r.c, int32(elements-31+i)), r.dev.Wait(ctx))
		if !errors.As(err, &fault) || !fault.Caught || len(fault.Source) == 0 {
			return errors.Join(errors.New("a bad launch was not caught with its line"), err)
		}
	}
	fmt.Printf("%d bad launches, each waited for: %s. The last:\n  %s\n\n", launches, timing.Spell(time.Since(began)), fault.Message)
	return nil
}
