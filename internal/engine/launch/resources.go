package launch

import (
	"context"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/host/report"
)

// noteResources gives the step what the kernel takes of a multiprocessor in this launch.
func (r *run) noteResources(ctx context.Context) error {
	limits, info := r.kernel.Limits(), r.dev.Info()
	resources := report.Resources{Registers: limits.Registers, SharedBytes: limits.StaticShared + r.Shape.SharedBytes}
	if limits.Registers > 0 {
		resources.SpillBytes = &limits.LocalBytes
	}
	r.step.Resources = &resources
	most := codeobject.ResidentThreads(info.Arch) * info.Multiprocessors
	if most == 0 {
		return nil
	}
	threads := threadsIn(r.Shape.Block)
	blocks, err := r.kernel.Occupancy(ctx, threads, r.Shape.SharedBytes)
	warps := (threads + info.WarpSize - 1) / info.WarpSize
	resources.Occupancy = float64(blocks*warps*info.WarpSize) / float64(most)
	return err
}

func threadsIn(block hip.Dim3) int { return int(block.X * max(block.Y, 1) * max(block.Z, 1)) }
