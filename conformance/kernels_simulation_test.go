package conformance

import (
	"math"
	"math/cmplx"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
)

var simulationChecks = kernelChecks{
	"nbody": func(r kernelRig) {
		const n = 384
		bodies, out := uniform[float32](r, 4*n, 0, 1), zeroed[float32](r, 3*n)
		r.launch(blocksOf(n/128, 128, 128*16), out, put(r, bodies), n)
		want := make([]float64, 3*n)
		for i := range n {
			for other := range slices.Chunk(bodies, 4) {
				d := tabulate(3, func(axis int) float32 { return other[axis] - bodies[4*i+axis] })
				for axis := range d {
					want[3*i+axis] += float64(d[axis]*other[3]) / math.Pow(dotOf(d, d)+0.01, 1.5)
				}
			}
		}
		requireNear(r, want, download(r.T, out), 1e-5)
	},
	"breadth_first_step": func(r kernelRig) {
		const vertices, degree = 3000, 3
		edges, want := uniform[int32](r, vertices*degree, 0, vertices), slices.Repeat([]int32{-1}, vertices)
		want[0] = 0
		depth, graph, frontier, next := put(r, want), put(r, edges), zeroed[int32](r, vertices), zeroed[int32](r, vertices)
		for count := 1; count > 0; frontier, next = next, frontier {
			found := zeroed[int32](r, 1)
			r.launch(hip.Over(count, 64), depth, next, found, frontier, count, graph, degree)
			count = int(download(r.T, found)[0])
		}
		for queue := []int32{0}; len(queue) > 0; queue = queue[1:] {
			for _, to := range edges[queue[0]*degree:][:degree] {
				if want[to] < 0 {
					want[to], queue = want[queue[0]]+1, append(queue, to)
				}
			}
		}
		require.Equal(r, want, download(r.T, depth))
	},
	"black_scholes": func(r kernelRig) {
		const n, rate, volatility = 2001, 0.02, 0.3
		spot, strike, call := uniform[float64](r, n, 5, 30), uniform[float64](r, n, 1, 100), zeroed[float64](r, n)
		r.launch(hip.Over(n, 128), call, put(r, spot), put(r, strike), rate, volatility, n)
		want := tabulate(n, func(i int) float64 {
			d := (math.Log(spot[i]/strike[i]) + rate + volatility*volatility/2) / volatility
			return spot[i]*normalBelow(d) - strike[i]*math.Exp(-rate)*normalBelow(d-volatility)
		})
		requireNear(r, want, download(r.T, call), 1e-13)
	},
	"fft": func(r kernelRig) {
		const n = 256
		in := uniform[float32](r, 2*n, -1, 1)
		signal := put(r, in)
		r.launch(blocksOf(1, n/2, n*8), signal)
		var want []float64
		for k := range n {
			var sum complex128
			for j := range n {
				sum += complex128(complex(in[2*j], in[2*j+1])) * cmplx.Rect(1, -2*math.Pi*float64(j*k)/n)
			}
			want = append(want, real(sum), imag(sum))
		}
		requireNear(r, want, download(r.T, signal), 1e-5)
	},
}
