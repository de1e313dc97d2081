package cpu_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/internal/sys/toolkit/toolkittest"
)

func TestRangeChecksHoldAtEveryEdge(t *testing.T) {
	const threads = 3 * 24
	kernels := []struct {
		body   string
		writes func(i, n int) bool
	}{
		{"int i = INDEX; if (i < n) out[i] = 1;", func(i, n int) bool { return i < n }},
		{"unsigned i = INDEX; if (i < n) out[i] = 1;", func(i, n int) bool { return i < n || n < 0 }},
		{"const long i = INDEX; if (i >= n) return; out[i] = 1;", func(i, n int) bool { return i < n }},
		{"int i = INDEX; if (i > 0 && i <= 2 * n - 1) out[i] = 1;", func(i, n int) bool { return i > 0 && i < 2*n }},
		{"int i = INDEX; if (i < n || i > n + 30) { return; } out[i] = 1;", func(i, n int) bool { return i >= n && i <= n+30 }},
		{"int i = INDEX; if (i < n ? 0 : 1) out[i] = 1;", func(i, n int) bool { return i >= n }},
		{"int i = INDEX, m = n--; if (i < n) out[i] = 1;", func(i, n int) bool { return i < n-1 }},
		{"int i = INDEX; i += 1; if (i < n) out[i - 1] = 1;", func(i, n int) bool { return i < n-1 }},
	}
	var source strings.Builder
	source.WriteString("#define INDEX blockIdx.x * blockDim.x + threadIdx.x\n")
	for k, kernel := range kernels {
		fmt.Fprintf(&source, "__global__ void k%d(int* out, int n) { %s }\n", k, kernel.body)
	}
	toolkittest.EachCompiler(t, func(t *testing.T) {
		dev := open(t)
		module := load(t, dev, compile(t, dev, hip.Program{Source: source.String()}))
		for k, kernel := range kernels {
			for n := -2; n < threads+2; n++ {
				want := make([]int32, threads)
				for i := range want {
					if kernel.writes(i, n) {
						want[i] = 1
					}
				}
				got, err := run(t, dev, module, fmt.Sprint("k", k), shape(3, 24), threads, int32(n))
				require.NoError(t, err)
				if !assert.Equal(t, want, got, "%s with n = %d", kernel.body, n) {
					break
				}
			}
		}
	})
}
