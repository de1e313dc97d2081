package host_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host"
)

// BenchmarkSmallLaunch is the cost of checked mode on the CPU device, for a stream of launches and for each with its wait.
func BenchmarkSmallLaunch(b *testing.B) {
	for _, isolated := range []bool{true, false} {
		for _, checked := range []bool{false, true} {
			open := func() (*hip.Device, error) {
				return hip.Open(b.Context(), hip.Config{Backend: hip.CPU, Checked: checked})
			}
			if isolated {
				open = func() (*hip.Device, error) {
					return host.Open(b.Context(), host.Config{Backend: hip.CPU, Checked: checked, NoSpare: true})
				}
			}
			for _, c := range []struct{ blocks, threads, perWait int }{{1, 1, 1000}, {1, 64, 1000}, {4, 256, 1000}, {1, 64, 1}} {
				b.Run(fmt.Sprintf("isolated=%t/checked=%t/%dx%d/perWait=%d", isolated, checked, c.blocks, c.threads, c.perWait), func(b *testing.B) {
					dev, err := open()
					require.NoError(b, err)
					defer dev.Close()
					smallLaunches(b, dev, c.blocks, c.threads, c.perWait)
				})
			}
		}
	}
}

func smallLaunches(b *testing.B, dev *hip.Device, blocks, threads, perWait int) {
	code, err := dev.Compile(b.Context(), hip.Program{Source: `__global__ void add(int* x) { x[blockIdx.x * blockDim.x + threadIdx.x]++; }`})
	require.NoError(b, err)
	module, err := dev.Load(b.Context(), code)
	require.NoError(b, err)
	add, err := module.Kernel("add")
	require.NoError(b, err)
	x, err := hip.Upload(b.Context(), dev, make([]int32, blocks*threads))
	require.NoError(b, err)
	launches, shape := 0, hip.Over(blocks*threads, threads)
	for b.Loop() {
		err := add.Launch(shape, x)
		if launches++; err == nil && launches%perWait == 0 {
			err = dev.Wait(b.Context())
		}
		if err != nil {
			b.Fatal(err)
		}
	}
	got, err := x.Download(b.Context())
	require.NoError(b, err)
	require.EqualValues(b, launches, got[len(got)-1])
}
