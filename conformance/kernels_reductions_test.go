package conformance

import (
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
)

var reductionChecks = kernelChecks{
	"tree_sum": func(r kernelRig) {
		in := uniform[int32](r, 10_001, -1000, 1000)
		want := mapped(slices.Collect(slices.Chunk(in, 512)), totalOf)
		sums := zeroed[int32](r, len(want))
		r.launch(blocksOf(len(want), 256, 256*4), sums, put(r, in), len(in))
		require.Equal(r, want, download(r.T, sums))
	},
	"dot": func(r kernelRig) {
		a, b := uniform[float32](r, 50_003, 0, 1), uniform[float32](r, 50_003, 0, 1)
		total := zeroed[float32](r, 1)
		r.launch(blocksOf(24, 256, 0), total, put(r, a), put(r, b), len(a))
		requireNear(r, []float64{dotOf(a, b)}, download(r.T, total), 1e-5)
	},
	"argmax": func(r kernelRig) {
		const rows, width = 20, 777
		in := mapped(uniform[int32](r, rows*width, -300, -1), func(x int32) float32 { return float32(x) })
		want := mapped(slices.Collect(slices.Chunk(in, width)), func(row []float32) int32 {
			return int32(slices.Index(row, slices.Max(row)))
		})
		best := zeroed[int32](r, rows)
		r.launch(blocksOf(rows, 128, 0), best, put(r, in), width)
		require.Equal(r, want, download(r.T, best))
	},
	"last_block_sum": func(r kernelRig) {
		for range 2 { // the counter wraps to zero for the next launch
			in := uniform[int32](r, 20_001, -1000, 1000)
			shape, total := hip.Over(len(in), 128), zeroed[int32](r, 1)
			r.launch(shape, total, zeroed[int32](r, int(shape.Grid.X)), put(r, in), len(in))
			require.Equal(r, []int32{totalOf(in)}, download(r.T, total))
		}
	},
	"normalise": func(r kernelRig) {
		in := uniform[float32](r, 30_000, 0, 1)
		blocks, err := r.kernel.Occupancy(r.Context(), 128, 0)
		require.NoError(r, err)
		shape, values := blocksOf(min(blocks, 32), 128, 0), put(r, in)
		shape.Cooperative = true
		r.launch(shape, values, zeroed[float32](r, 1), len(in))
		total := sumOver(len(in), func(i int) float64 { return float64(in[i]) })
		requireNear(r, mapped(in, func(x float32) float64 { return float64(x) / total }), download(r.T, values), 1e-5)
	},
	"histogram": func(r kernelRig) {
		in, want := uniform[uint8](r, 100_001, 0, 256), make([]uint32, 256)
		for _, b := range in {
			want[b]++
		}
		counts := zeroed[uint32](r, 256)
		r.launch(blocksOf(13, 96, 0), counts, put(r, in), len(in))
		require.Equal(r, want, download(r.T, counts))
	},
}
