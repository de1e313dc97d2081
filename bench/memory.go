package main

import (
	"bytes"
	"context"
	"errors"

	"github.com/hiploader/hiploader/hip"
)

type direction bool

const up, down direction = true, false

// hostMemory gives bytes of one kind, and a way to free them.
type hostMemory func(ctx context.Context, dev *hip.Device, n int) ([]byte, func(context.Context) error, error)

func pageable(_ context.Context, _ *hip.Device, n int) ([]byte, func(context.Context) error, error) {
	return make([]byte, n), func(context.Context) error { return nil }, nil
}

func pinned(ctx context.Context, dev *hip.Device, n int) ([]byte, func(context.Context) error, error) {
	buffer, err := hip.AllocHost[byte](ctx, dev, n)
	if err != nil {
		return nil, nil, err
	}
	return buffer.Data, buffer.Free, nil
}

func copies(timed direction, allocate hostMemory, n, runs int) func(context.Context, *rig) (float64, error) {
	return func(ctx context.Context, r *rig) (float64, error) {
		memory, free, err := allocate(ctx, r.dev, 2*n)
		if err != nil {
			return 0, err
		}
		defer free(ctx)
		from, to := memory[:n], memory[n:]
		for i := range from {
			from[i], to[i] = byte(i%251), 0
		}
		buffer, err := hip.Alloc[byte](ctx, r.dev, n)
		if err != nil {
			return 0, err
		}
		defer buffer.Free()

		upload := func() error { return errors.Join(buffer.Upload(ctx, from), r.dev.Wait(ctx)) }
		download := func() error { return buffer.DownloadTo(ctx, to) }
		work := download
		if timed == up {
			work = upload
		}
		if err := upload(); err != nil {
			return 0, err
		}
		microseconds, err := medianTime(runs, work)
		if err := errors.Join(err, download()); err != nil {
			return 0, err
		}
		if !bytes.Equal(from, to) {
			return 0, errWrong
		}
		return microseconds, nil
	}
}

func allocateAndFree(ctx context.Context, r *rig) (float64, error) {
	return medianTime(201, func() error {
		buffer, err := hip.Alloc[byte](ctx, r.dev, 1<<20)
		if err != nil {
			return err
		}
		return buffer.Free()
	})
}

func vectorAdd(ctx context.Context, r *rig) (float64, error) {
	const n = 1_000_000
	a, b, sum := make([]float32, n), make([]float32, n), make([]float32, n)
	for i := range a {
		a[i], b[i] = 1.618+float32(i), 1.618+float32(i)
	}
	microseconds, err := medianTime(51, func() error {
		var buffers [3]*hip.Buffer[float32]
		for i := range buffers {
			buffer, err := hip.Alloc[float32](ctx, r.dev, n)
			if err != nil {
				return err
			}
			defer buffer.Free()
			buffers[i] = buffer
		}
		return errors.Join(
			buffers[1].Upload(ctx, a),
			buffers[2].Upload(ctx, b),
			r.vectorAdd.Launch(hip.Over(512*256, 256), buffers[0], buffers[1], buffers[2], uint64(n)),
			buffers[0].DownloadTo(ctx, sum))
	})
	for i := range sum {
		if err == nil && sum[i] != a[i]+b[i] {
			err = errWrong
		}
	}
	return microseconds, err
}
