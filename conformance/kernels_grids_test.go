package conformance

import (
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
)

var gridChecks = kernelChecks{
	"convolve": func(r kernelRig) {
		const width, height = 53, 38
		in, weights := uniform[float32](r, width*height, 0, 1), uniform[float32](r, 25, -1, 1)
		constants, err := hip.Global[float32](r.module, "weights")
		require.NoError(r, err)
		require.NoError(r, constants.Upload(r.Context(), weights))
		out := zeroed[float32](r, len(in))
		r.launch(tilesOver(width, height), out, put(r, in), width, height)
		want := tabulate(len(in), func(at int) float64 {
			return dotOf(weights, tabulate(25, func(i int) float32 {
				return in[min(max(at/width+i/5-2, 0), height-1)*width+min(max(at%width+i%5-2, 0), width-1)]
			}))
		})
		requireNear(r, want, download(r.T, out), 1e-5)
	},
	"heat": func(r kernelRig) {
		const n = 19
		in, out := uniform[float64](r, n*n*n, 0, 1), zeroed[float64](r, n*n*n)
		r.launch(hip.Shape{Grid: hip.Dim3{X: 3, Y: 5, Z: 7}, Block: hip.Dim3{X: 8, Y: 4, Z: 3}}, out, put(r, in), n)
		want := tabulate(len(in), func(at int) float64 {
			sum := 0.4 * in[at]
			for _, stride := range []int{1, n, n * n} {
				along := at / stride % n
				sum += 0.1 * (in[at+((along+1)%n-along)*stride] + in[at+((along+n-1)%n-along)*stride])
			}
			return sum
		})
		requireNear(r, want, download(r.T, out), 1e-14)
	},
	"grey": func(r kernelRig) {
		const pixels = 3001
		rgba, out := uniform[uint8](r, 4*pixels, 0, 256), zeroed[uint8](r, pixels)
		r.launch(hip.Over(pixels, 256), out, put(r, rgba), pixels)
		want := tabulate(pixels, func(i int) uint8 {
			return uint8((77*int(rgba[4*i]) + 150*int(rgba[4*i+1]) + 29*int(rgba[4*i+2])) >> 8)
		})
		require.Equal(r, want, download(r.T, out))
	},
	"edit_distance": func(r kernelRig) {
		a, b, distance := uniform[uint8](r, 150, 0, 4), uniform[uint8](r, 211, 0, 4), zeroed[int32](r, 1)
		r.launch(blocksOf(1, len(a), 0), distance, put(r, a), put(r, b), len(b))
		above := tabulate(len(b)+1, func(j int) int32 { return int32(j) })
		for i := range a {
			row := []int32{int32(i + 1)}
			for j := range b {
				replace := above[j]
				if a[i] != b[j] {
					replace++
				}
				row = append(row, min(replace, above[j+1]+1, row[j]+1))
			}
			above = row
		}
		require.Equal(r, above[len(b):], download(r.T, distance))
	},
}
