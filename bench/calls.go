package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"text/tabwriter"

	"github.com/hiploader/hiploader/hip"
)

// otherCalls are the parts of the API that no row covers. Each is followed by a wait.
var otherCalls = []struct {
	title string
	work  func(context.Context, *rig) error
}{
	{"Make and close a stream", func(ctx context.Context, r *rig) error {
		stream, err := r.dev.NewStream()
		if err != nil {
			return err
		}
		return stream.Close(ctx)
	}},
	{"Make, record, time and close an event", func(ctx context.Context, r *rig) error {
		event, err := r.dev.NewEvent()
		if err != nil {
			return err
		}
		recordErr := event.Record(nil)
		_, err = event.Since(ctx, event)
		return errors.Join(recordErr, err, event.Close())
	}},
	{"Put a stream behind an event, and poll it", func(ctx context.Context, r *rig) error {
		stream, streamErr := r.dev.NewStream()
		event, err := r.dev.NewEvent()
		if err := errors.Join(streamErr, err); err != nil {
			return err
		}
		err = errors.Join(event.Record(nil), stream.After(event))
		for done := false; !done && err == nil; {
			done, err = stream.Done(ctx)
		}
		return errors.Join(err, stream.Close(ctx), event.Close())
	}},
	{"Ask a kernel's occupancy for two sizes", func(ctx context.Context, r *rig) error {
		_, smallErr := r.vectorAdd.Occupancy(ctx, 64, 0)
		_, err := r.vectorAdd.Occupancy(ctx, 256, 0)
		return errors.Join(smallErr, err)
	}},
	{"Fill 1 MiB and copy it on the device", func(ctx context.Context, r *rig) error {
		both, err := hip.Alloc[byte](ctx, r.dev, 2<<20)
		if err != nil {
			return err
		}
		from := both.Slice(0, 1<<20)
		return errors.Join(from.Fill(1), both.Slice(1<<20, 2<<20).CopyFrom(from), both.Free())
	}},
	{"Pin and free 1 MiB", func(ctx context.Context, r *rig) error {
		buffer, err := hip.AllocHost[byte](ctx, r.dev, 1<<20)
		if err != nil {
			return err
		}
		return buffer.Free(ctx)
	}},
	{"Load, find a kernel and a global, unload", func(ctx context.Context, r *rig) error {
		module, err := r.dev.Load(ctx, r.code)
		if err != nil {
			return err
		}
		_, kernelErr := module.Kernel("fold0")
		_, globalErr := hip.Global[uint32](module, "setting")
		return errors.Join(kernelErr, globalErr, module.Unload(ctx))
	}},
}

// printOtherCalls shows what isolation adds to each.
func printOtherCalls(ctx context.Context, ours *rig) error {
	local, err := localRig(ctx)
	if err != nil {
		return err
	}
	defer local.dev.Close()
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, "\nCall, then a wait\tIn process\tIsolated\n")
	for _, call := range otherCalls {
		fmt.Fprint(table, call.title)
		for _, r := range []*rig{local, ours} {
			microseconds, err := medianTime(101, func() error { return errors.Join(call.work(ctx, r), r.dev.Wait(ctx)) })
			if err != nil {
				return fmt.Errorf("%s: %w", call.title, err)
			}
			fmt.Fprint(table, "\t", spell(microseconds))
		}
		fmt.Fprintln(table)
	}
	return table.Flush()
}

func localRig(ctx context.Context) (*rig, error) {
	return openRig(ctx, func() (*hip.Device, error) { return hip.Open(ctx, hip.Config{}) })
}
