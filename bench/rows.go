package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/hiploader/hiploader/bench/internal/timing"
	"github.com/hiploader/hiploader/hip"
)

// row is one piece of work, which the baselines know by its key.
type row struct {
	key, title string
	target     float64 // the least ratio of the baseline's time to ours
	measure    func(context.Context, *rig) (microseconds float64, err error)
}

var rows = []row{
	{"stream", "A stream of small launches, each", 3, launches(20000, false, 9, 20000)},
	{"random", "The same, drawn at random", 2, launches(20000, true, 9, 20000)},
	{"loop", "100 launches, then a wait", 1.5, launches(100, false, 301, 1)},
	{"launch-wait", "One launch and a wait", 1 / 1.05, launches(1, false, 5001, 1)},
	{"upload-launch", "500 times: upload 256 bytes, launch", 2, mixed(500, 21, uploadAndLaunch)},
	{"fill-launches", "500 times: fill, two launches", 2.5, mixed(500, 21, fillAndLaunches)},
	{"same-event", "500 times: launch, record the same event", 2, withEvents(1)},
	{"own-event", "500 times: launch, record its own event", 1, withEvents(500)},
	{"launches-read", "5 launches, then read one number", 1.4, mixed(1, 2001, launchesAndRead)},
	{"upload-256MiB", "Upload 256 MiB", 4, copies(up, pageable, 256<<20, 9)},
	{"download-256MiB", "Download 256 MiB", 3, copies(down, pageable, 256<<20, 9)},
	{"upload-4MiB", "Upload 4 MiB", 1.5, copies(up, pageable, 4<<20, 101)},
	{"download-4MiB", "Download 4 MiB", 1.5, copies(down, pageable, 4<<20, 101)},
	{"upload-1MiB", "Upload 1 MiB", 1.5, copies(up, pageable, 1<<20, 201)},
	{"upload-64KiB", "Upload 64 KiB", 1, copies(up, pageable, 64<<10, 1001)},
	{"upload-4KiB", "Upload 4 KiB", 1 / 1.1, copies(up, pageable, 4<<10, 2001)},
	{"download-4KiB", "Download 4 KiB", 1 / 1.1, copies(down, pageable, 4<<10, 2001)},
	{"upload-pinned", "Upload 256 MiB, pinned", 0.95, copies(up, pinned, 256<<20, 9)},
	{"download-pinned", "Download 256 MiB, pinned", 0.95, copies(down, pinned, 256<<20, 9)},
	{"alloc", "Allocate and free 1 MiB", 40, allocateAndFree},
	{"vector-add", "A whole vector add of 1,000,000", 2, vectorAdd},
}

// The sides that are timed.
const (
	sideOurs   = "ours"
	sideNative = "native"
	sideTuned  = "tuned"
	sideCuPy   = "cupy"
)

// results holds each round's median, by side and row.
type results map[[2]string][]float64

func (r results) add(side, key string, microseconds float64) {
	r[[2]string{side, key}] = append(r[[2]string{side, key}], microseconds)
}

// of is the median over the rounds, or 0 for what was not timed.
func (r results) of(side, key string) float64 {
	if rounds := r[[2]string{side, key}]; len(rounds) > 0 {
		return timing.Median(rounds)
	}
	return 0
}

func (r results) ratio(key string) float64 { return r.of(sideNative, key) / r.of(sideOurs, key) }

var errWrong = errors.New("wrong result")

// rig is a device with the benchmark's kernels.
type rig struct {
	dev               *hip.Device
	code              *hip.Code
	folds             [4]*hip.Kernel
	vectorAdd, dawdle *hip.Kernel
}

func openRig(ctx context.Context, open func() (*hip.Device, error)) (*rig, error) {
	dev, err := open()
	if err != nil {
		return nil, err
	}
	r := &rig{dev: dev}
	if r.code, err = dev.Compile(ctx, hip.Program{Source: kernelSource}); err != nil {
		return nil, errors.Join(err, dev.Close())
	}
	module, err := dev.Load(ctx, r.code)
	for name, kernel := range map[string]**hip.Kernel{
		"fold0": &r.folds[0], "fold1": &r.folds[1], "fold2": &r.folds[2], "fold3": &r.folds[3], "vector_add": &r.vectorAdd, "dawdle": &r.dawdle,
	} {
		if err == nil {
			*kernel, err = module.Kernel(name)
		}
	}
	if err != nil {
		return nil, errors.Join(err, dev.Close())
	}
	return r, nil
}

func (r *rig) measure(ctx context.Context, times results, side string) error {
	for _, row := range rows {
		microseconds, err := row.measure(ctx, r)
		if err != nil {
			return fmt.Errorf("%s: %w", row.title, err)
		}
		times.add(side, row.key, microseconds)
	}
	return nil
}
