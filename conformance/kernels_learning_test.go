package conformance

import (
	"math"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
)

var learningChecks = kernelChecks{
	"softmax": func(r kernelRig) {
		const rows, width = 19, 333
		in, out := uniform[float32](r, rows*width, 95, 105), zeroed[float32](r, rows*width)
		r.launch(hip.Over(rows*r.dev.Info().WarpSize, 256), out, put(r, in), rows, width)
		var want []float64
		for row := range slices.Chunk(in, width) {
			want = append(want, softmaxOf(mapped(row, func(x float32) float64 { return float64(x) }))...)
		}
		requireNear(r, want, download(r.T, out), 1e-5)
	},
	"layer_norm": func(r kernelRig) {
		const rows, width = 12, 700
		in, gain, bias := uniform[float32](r, rows*width, -3, 5), uniform[float32](r, width, 0, 2), uniform[float32](r, width, -1, 1)
		out := zeroed[float32](r, len(in))
		r.launch(blocksOf(rows, 256, 0), out, put(r, in), put(r, gain), put(r, bias), width)
		var want []float64
		for row := range slices.Chunk(in, width) {
			mean := sumOver(width, func(i int) float64 { return float64(row[i]) }) / width
			deviation := math.Sqrt(dotOf(row, row)/width - mean*mean + 1e-5)
			for i, x := range row {
				want = append(want, (float64(x)-mean)/deviation*float64(gain[i])+float64(bias[i]))
			}
		}
		requireNear(r, want, download(r.T, out), 1e-5)
	},
	"attention": func(r kernelRig) {
		const tokens, width = 24, 64
		draw := func() []float32 { return uniform[float32](r, tokens*width, -2, 2) }
		queries, keys, values, out := draw(), draw(), draw(), zeroed[float32](r, tokens*width)
		r.launch(blocksOf(tokens, width, 0), out, put(r, queries), put(r, keys), put(r, values))
		var want []float64
		for i := range tokens {
			weights := softmaxOf(tabulate(i+1, func(j int) float64 {
				return dotOf(queries[i*width:][:width], keys[j*width:]) / math.Sqrt(width)
			}))
			for d := range width {
				want = append(want, sumOver(i+1, func(j int) float64 { return weights[j] * float64(values[j*width+d]) }))
			}
		}
		requireNear(r, want, download(r.T, out), 1e-5)
	},
	"gelu": func(r kernelRig) {
		in := uniform[float32](r, 4*1001, -4, 4)
		values := put(r, in)
		r.launch(hip.Over(len(in)/4, 256), values, len(in)/4)
		want := mapped(in, func(x float32) float64 { return float64(x) * normalBelow(float64(x)) })
		requireNear(r, want, download(r.T, values), 1e-6)
	},
	"quantise": func(r kernelRig) {
		type quantiser struct {
			Scale     float32
			ZeroPoint int32
		}
		in, out := tabulate(2000, func(i int) float32 { return float32(i-1000) / 8 }), zeroed[int8](r, 2000)
		r.launch(hip.Over(len(in), 256), out, put(r, in), quantiser{Scale: 2, ZeroPoint: 3}, len(in))
		want := mapped(in, func(x float32) int8 { return int8(max(-128, min(127, math.RoundToEven(float64(x)*2)+3))) })
		require.Equal(r, want, download(r.T, out))
	},
}

func softmaxOf(scores []float64) []float64 {
	weights := mapped(scores, math.Exp)
	total := totalOf(weights)
	return mapped(weights, func(weight float64) float64 { return weight / total })
}

func normalBelow(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 }
