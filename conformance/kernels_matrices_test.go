package conformance

import (
	"github.com/stretchr/testify/require"
	"github.com/x448/float16"

	"github.com/hiploader/hiploader/hip"
)

var matrixChecks = kernelChecks{
	"transpose": func(r kernelRig) {
		const rows, columns = 70, 45
		in, out := uniform[float32](r, rows*columns, -1, 1), zeroed[float32](r, rows*columns)
		r.launch(tilesOver(columns, rows), out, put(r, in), rows, columns)
		require.Equal(r, tabulate(len(in), func(i int) float32 { return in[i%rows*columns+i/rows] }), download(r.T, out))
	},
	"matmul": func(r kernelRig) {
		same := func(x float32) float32 { return x }
		checkProduct(r, same, same, 1e-5)
	},
	"half_matmul": func(r kernelRig) { checkProduct(r, float16.Fromfloat32, hip.Float16.Float32, 1e-3) },
	"bfloat16_gemv": func(r kernelRig) {
		const rows, width = 30, 500
		matrix := mapped(uniform[float32](r, rows*width, -1, 1), hip.NewBFloat16)
		x, y := mapped(uniform[float32](r, width, -1, 1), hip.NewBFloat16), zeroed[float32](r, rows)
		r.launch(blocksOf(rows, 128, 0), y, put(r, matrix), put(r, x), width)
		want := tabulate(rows, func(row int) float64 {
			return dotOf(mapped(matrix[row*width:][:width], hip.BFloat16.Float32), mapped(x, hip.BFloat16.Float32))
		})
		requireNear(r, want, download(r.T, y), 1e-5)
	},
	"half2_axpy": func(r kernelRig) {
		// In this range the sum is exact as a float32, so the reference rounds once too.
		x := mapped(uniform[float32](r, 2000, 1, 4), float16.Fromfloat32)
		y := mapped(uniform[float32](r, 2000, 1, 4), float16.Fromfloat32)
		out := put(r, y)
		r.launch(hip.Over(len(x)/2, 256), out, put(r, x), float32(1.625), len(x)/2)
		want := tabulate(len(x), func(i int) hip.Float16 { return float16.Fromfloat32(1.625*x[i].Float32() + y[i].Float32()) })
		require.Equal(r, want, download(r.T, out))
	},
	"sparse_product": func(r kernelRig) {
		const rows = 301
		starts := []int32{0}
		for row := range rows {
			starts = append(starts, starts[row]+r.Int32N(30))
		}
		columns, values := uniform[int32](r, int(starts[rows]), 0, rows), uniform[float64](r, int(starts[rows]), -1, 1)
		x, y := uniform[float64](r, rows, -1, 1), zeroed[float64](r, rows)
		r.launch(hip.Over(8*rows, 128), y, put(r, starts), put(r, columns), put(r, values), put(r, x), rows)
		want := tabulate(rows, func(row int) (sum float64) {
			for i := starts[row]; i < starts[row+1]; i++ {
				sum += values[i] * x[columns[i]]
			}
			return sum
		})
		requireNear(r, want, download(r.T, y), 1e-14)
	},
}

func checkProduct[T any](r kernelRig, narrow func(float32) T, widen func(T) float32, tolerance float64) {
	const m, n, k = 37, 50, 71
	a, b := mapped(uniform[float32](r, m*k, -1, 1), narrow), mapped(uniform[float32](r, k*n, -1, 1), narrow)
	c := zeroed[T](r, m*n)
	r.launch(tilesOver(n, m), c, put(r, a), put(r, b), m, n, k)
	want := tabulate(m*n, func(at int) float64 {
		return sumOver(k, func(i int) float64 { return float64(widen(a[at/n*k+i])) * float64(widen(b[i*n+at%n])) })
	})
	requireNear(r, want, mapped(download(r.T, c), widen), tolerance)
}
