package host_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host"
)

const sequenceSource = `
	__global__ void fold(unsigned* x, unsigned by) { *x = *x * 3 + by; }
	__global__ void caught(unsigned* x, long long at) { x[at] ^= 1; }
	__device__ __attribute__((noinline, no_sanitize("thread"))) void flipUnseen(unsigned* x) { *x ^= 1; }
	__global__ void guarded(unsigned* x, long long at) { flipUnseen(x + at); }
	__global__ void note(uint64_t* table, uint64_t* x) { *table = (uint64_t)x; }
	__global__ void indirect(uint64_t* table) { flipUnseen((unsigned*)*table - 1); }
	__global__ void slow(unsigned*, long long ticks) { for (const long long start = clock64(); clock64() - start < ticks;) {} }`

// The plugin goes from one clean launch to the next by itself. The odd one comes twice, and its second run undoes a write of its first.
func TestOneLaunchAmongManyIsBlamedAndTheRestRunOnce(t *testing.T) {
	for _, c := range []struct {
		name, kernel string
		argument     int64
		fault        string
		survives     bool
	}{
		{"a caught access", "caught", 1, `^out-of-bounds: caught: read of x\[1\]`, true},
		{"a canary after", "guarded", 1, `^out-of-bounds: guarded: write past the end of argument 1`, false},
		{"a canary before", "guarded", -1, `^out-of-bounds: guarded: write before the start of argument 1`, false},
		{"a crash", "guarded", 1 << 20, `^out-of-bounds: guarded: invalid .* in flipUnseen`, false},
		{"a hang", "slow", 100_000_000_000, `^timeout: slow: `, false},
		{"a slow launch", "slow", 200_000_000, "", true},
	} {
		t.Run(c.name, func(t *testing.T) {
			ctx, one := t.Context(), hip.Over(1, 1)
			dev, err := host.Open(ctx, host.Config{Backend: hip.CPU, Checked: true, NoSpare: true})
			require.NoError(t, err)
			defer dev.Close()
			kernels := sequenceKernels(t, dev, "fold", c.kernel)
			fold, odd := kernels[0], kernels[1]
			x, err := hip.Upload(ctx, dev, []uint32{0})
			require.NoError(t, err)

			var want uint32
			for by := range uint32(600) {
				if by == 300 {
					require.NoError(t, odd.Launch(one, x, c.argument))
					require.NoError(t, odd.Launch(one, x, c.argument))
				}
				want = want*3 + by
				require.NoError(t, fold.Launch(one, x, by))
			}
			limited, cancel := context.WithTimeout(ctx, 2*time.Second)
			defer cancel()
			if err := dev.Wait(limited); c.fault == "" {
				require.NoError(t, err)
			} else {
				require.Error(t, err)
				assert.Regexp(t, c.fault, err.Error())
			}
			if c.survives {
				_ = dev.Wait(ctx) // the second run's fault, if it has one
				got, err := x.Download(ctx)
				require.NoError(t, err)
				assert.Equal(t, []uint32{want}, got)
			}
		})
	}
}

// Buffers that are no argument take turns at being verified. The turn at which the plugin stops must not be lost.
func TestACanaryOfABufferThatIsNoArgumentIsVerifiedAmongManyLaunches(t *testing.T) {
	ctx, one := t.Context(), hip.Over(1, 1)
	dev, err := host.Open(ctx, host.Config{Backend: hip.CPU, Checked: true, NoSpare: true})
	require.NoError(t, err)
	defer dev.Close()
	kernels := sequenceKernels(t, dev, "note", "indirect", "fold")
	buffers := make([]*hip.Buffer[uint64], 20)
	for i := range buffers {
		buffers[i], err = hip.Upload(ctx, dev, []uint64{0})
		require.NoError(t, err)
	}
	table, victim := buffers[0], buffers[1]
	x, err := hip.Upload(ctx, dev, []uint32{0})
	require.NoError(t, err)
	require.NoError(t, kernels[0].Launch(one, table, victim))
	require.NoError(t, kernels[1].Launch(one, table))
	for by := range uint32(20) {
		require.NoError(t, kernels[2].Launch(one, x, by))
	}
	assert.Regexp(t, `write before the start of a buffer.* by one of the last [1-6] launches`, dev.Wait(ctx))
}

// More launches wait behind the slow one than the CPU device's queue holds.
func TestALongBacklogKeepsItsOrder(t *testing.T) {
	ctx, one := t.Context(), hip.Over(1, 1)
	dev, err := host.Open(ctx, host.Config{Backend: hip.CPU, NoSpare: true})
	require.NoError(t, err)
	defer dev.Close()
	kernels := sequenceKernels(t, dev, "fold", "slow")
	fold, slow := kernels[0], kernels[1]
	x, err := hip.Upload(ctx, dev, []uint32{0})
	require.NoError(t, err)

	require.NoError(t, slow.Launch(one, x, int64(1_000_000_000)))
	var want uint32
	for by := range uint32(200_000) {
		want = want*3 + by
		require.NoError(t, fold.Launch(one, x, by))
	}
	got, err := x.Download(ctx)
	require.NoError(t, err)
	assert.Equal(t, []uint32{want}, got)
}

func sequenceKernels(t *testing.T, dev *hip.Device, names ...string) (kernels []*hip.Kernel) {
	code, err := dev.Compile(t.Context(), hip.Program{Source: sequenceSource})
	require.NoError(t, err)
	module, err := dev.Load(t.Context(), code)
	require.NoError(t, err)
	for _, name := range names {
		kernel, err := module.Kernel(name)
		require.NoError(t, err)
		kernels = append(kernels, kernel)
	}
	return kernels
}
