package main

import (
	"context"
	"errors"

	"github.com/hiploader/hiploader/hip"
)

// turn is launches mixed with transfers, as in native.cu. words is a buffer of 256 bytes on the host.
type turn func(ctx context.Context, f *folder, words []uint32, buffer *hip.Buffer[uint32]) error

// mixed times that many turns and a wait. The launches fold into the buffer's first word, so the result shows
// the last transfer and every launch after it.
func mixed(turns, runs int, work turn) func(context.Context, *rig) (float64, error) {
	return func(ctx context.Context, r *rig) (float64, error) {
		words := make([]uint32, 64)
		buffer, err := hip.Upload(ctx, r.dev, words)
		if err != nil {
			return 0, err
		}
		f := &folder{rig: r, stream: r.dev.DefaultStream(), x: buffer}
		microseconds, err := medianTime(runs, func() error {
			for range turns {
				if err := work(ctx, f, words, buffer); err != nil {
					return err
				}
			}
			if turns == 1 { // it ends with a read
				return nil
			}
			return r.dev.Wait(ctx)
		})
		return microseconds, errors.Join(err, f.finish(ctx))
	}
}

func uploadAndLaunch(ctx context.Context, f *folder, words []uint32, buffer *hip.Buffer[uint32]) error {
	words[0], f.want = f.by, f.by
	return errors.Join(buffer.Upload(ctx, words), f.launch(1, false))
}

func fillAndLaunches(_ context.Context, f *folder, _ []uint32, buffer *hip.Buffer[uint32]) error {
	f.want = f.by & 0xff * 0x01010101
	return errors.Join(buffer.Fill(byte(f.by)), f.launch(2, false))
}

func launchesAndRead(ctx context.Context, f *folder, words []uint32, buffer *hip.Buffer[uint32]) error {
	err := errors.Join(f.launch(5, false), buffer.Slice(0, 1).DownloadTo(ctx, words[:1]))
	if err == nil && words[0] != f.want {
		return errWrong
	}
	return err
}

// withEvents records one of that many events, in turn, after each launch.
func withEvents(count int) func(context.Context, *rig) (float64, error) {
	return func(ctx context.Context, r *rig) (microseconds float64, err error) {
		events, turns := make([]*hip.Event, count), 0
		for i := range events {
			if events[i], err = r.dev.NewEvent(); err != nil {
				return 0, err
			}
			defer events[i].Close()
		}
		return mixed(500, 21, func(_ context.Context, f *folder, _ []uint32, _ *hip.Buffer[uint32]) error {
			turns++
			return errors.Join(f.launch(1, false), events[turns%count].Record(nil))
		})(ctx, r)
	}
}
