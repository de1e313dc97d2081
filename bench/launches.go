package main

import (
	"context"

	"github.com/hiploader/hiploader/hip"
)

// folder draws launches, as Folds in native.cu does, and knows their result.
type folder struct {
	*rig
	stream   *hip.Stream
	x        *hip.Buffer[uint32]
	by, want uint32
}

func (r *rig) newFolder(ctx context.Context, stream *hip.Stream) (*folder, error) {
	x, err := hip.Upload(ctx, r.dev, []uint32{0})
	return &folder{rig: r, stream: stream, x: x}, err
}

// burst makes that many launches, and waits for them.
func (f *folder) burst(ctx context.Context, count int, random bool) error {
	if err := f.launch(count, random); err != nil {
		return err
	}
	return f.stream.Wait(ctx)
}

func (f *folder) launch(count int, random bool) error {
	for range count {
		f.by = f.by*1664525 + 1013904223
		which, grid, block := uint32(0), uint32(1), uint32(32)
		if random {
			which, grid, block = f.by>>30, 1+f.by>>24%8, 32<<(f.by>>20%4)
		}
		f.want = f.want*(3+2*which) + f.by + grid + block
		if err := f.folds[which].Launch(hip.Shape{Grid: hip.Dim3{X: grid}, Block: hip.Dim3{X: block}, Stream: f.stream}, f.x, f.by); err != nil {
			return err
		}
	}
	return nil
}

// finish verifies the result, and frees it.
func (f *folder) finish(ctx context.Context) error {
	defer f.x.Free()
	got, err := f.x.Download(ctx)
	if err == nil && got[0] != f.want {
		return errWrong
	}
	return err
}

func launches(count int, random bool, runs, per int) func(context.Context, *rig) (float64, error) {
	return func(ctx context.Context, r *rig) (float64, error) {
		f, err := r.newFolder(ctx, r.dev.DefaultStream())
		if err != nil {
			return 0, err
		}
		microseconds, err := medianTime(runs, func() error { return f.burst(ctx, count, random) })
		if err != nil {
			return 0, err
		}
		return microseconds / float64(per), f.finish(ctx)
	}
}
