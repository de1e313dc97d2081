package conformance

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host"
)

// These tests are of the canaries and unmapped pages, which are all that guards a kernel with no checks of its own.

const offByOne = `
template <class T> __global__ void copy(T* out, const T* in) { out[threadIdx.x] = in[threadIdx.x]; }
template <class T> __global__ void accumulate(T* out, const T* in) { out[threadIdx.x] += in[threadIdx.x]; }
extern "C" __global__ void indirect(unsigned** table, int at) { table[0][at] = 1; }`

func TestCheckedModeCatchesAccessOutOfBounds(t *testing.T) {
	dev := isolated(t, host.Config{Checked: true, Sanitize: hip.SanitizeOff})
	module := load(t, dev, basics)
	poke, peek, fold := kernel(t, module, "poke"), kernel(t, module, "peek"), kernel(t, module, "fold")
	for _, c := range []struct {
		name    string
		length  int
		kernel  *hip.Kernel
		at      int64
		message string // where a canary tells it, as a GPU gives no address
	}{
		{"write past the end", 10, poke, 10, "poke: write past the end of argument 1, at offset 40 of its 40 bytes"},
		{"write before the start", 10, poke, -1, "poke: write before the start of argument 1, at offset -4 of its 40 bytes"},
		{"write past an aligned end", 64, poke, 64, "poke: "},
		{"read past the padding", 10, peek, 64, "peek: "},
	} {
		t.Run(c.name, func(t *testing.T) {
			x, out := upload(t, dev, make([]uint32, c.length)), upload(t, dev, []uint32{0})
			args := []any{x, c.at, uint32(0)}
			if c.kernel == peek {
				args = []any{out, x, c.at}
			}
			innocent := func() error { return fold.Launch(one, x, uint32(1), int32(1)) }
			fault := requireFault(t, outcome(t.Context(), dev, innocent, func() error { return c.kernel.Launch(one, args...) }, innocent), hip.OutOfBounds)
			require.Contains(t, fault.Message, c.message)
			require.Equal(t, []string{c.kernel.Name()}, fault.Launches)
			if fault.Address != nil {
				require.Contains(t, fault.Message, "at offset 256 of its")
			}
		})
	}
	requireWorks(t, dev, poke)
}

func overrun[T any](t *testing.T, dev *hip.Device, name string) {
	t.Run(name, func(t *testing.T) {
		k := kernel(t, load(t, dev, offByOne, name), name)
		out, in := upload(t, dev, make([]T, 5)), upload(t, dev, make([]T, 5))
		require.NoError(t, k.Launch(hip.Over(5, 5), out, in))
		require.NoError(t, dev.Wait(t.Context()))
		require.NoError(t, k.Launch(hip.Over(6, 6), out, in))
		require.Contains(t, requireFault(t, dev.Wait(t.Context()), hip.OutOfBounds).Message, "past the end of argument 1")
	})
}

func TestCanariesShowWritesMadeOfOtherCanaries(t *testing.T) {
	dev := isolated(t, host.Config{Checked: true, Sanitize: hip.SanitizeOff})
	overrun[uint8](t, dev, "copy<unsigned char>")
	overrun[float32](t, dev, "accumulate<float>")
	overrun[float64](t, dev, "accumulate<double>")
}

func TestCheckedModeSeesBuffersReachedThroughMemory(t *testing.T) {
	dev := isolated(t, host.Config{Checked: true, Sanitize: hip.SanitizeOff, NoSpare: true})
	indirect, x := kernel(t, load(t, dev, offByOne), "indirect"), upload(t, dev, make([]uint32, 3))
	require.NoError(t, indirect.Launch(one, upload(t, dev, []hip.Ptr{x.Ptr()}), int32(3)))
	require.Contains(t, requireFault(t, dev.Wait(t.Context()), hip.OutOfBounds).Message, "indirect: write past the end of a buffer, at offset 12")
}

func TestCheckedModeHoldsMoreBuffersThanItHasFences(t *testing.T) {
	dev := isolated(t, host.Config{Checked: true, Sanitize: hip.SanitizeOff, NoSpare: true})
	poke := kernel(t, load(t, dev, basics), "poke")
	var last *hip.Buffer[uint32]
	for range 40_000 {
		last = must(hip.Alloc[uint32](t.Context(), dev, 64))(t)
	}
	require.NoError(t, poke.Launch(one, last, int64(64), uint32(0)))
	require.Contains(t, requireFault(t, dev.Wait(t.Context()), hip.OutOfBounds).Message, "at offset 256 of its 256 bytes")
}

func TestAWaitReportsAnOverrunThatOnlyFreeFinds(t *testing.T) {
	dev := isolated(t, host.Config{Checked: true, Sanitize: hip.SanitizeOff, NoSpare: true})
	indirect := kernel(t, load(t, dev, offByOne), "indirect")
	var x *hip.Buffer[uint32]
	for range 20 { // more than one launch verifies
		x = upload(t, dev, make([]uint32, 3))
	}
	require.NoError(t, indirect.Launch(one, upload(t, dev, []hip.Ptr{x.Ptr()}), int32(3)))
	require.NoError(t, dev.Wait(t.Context()))
	require.NoError(t, x.Free())
	require.Contains(t, requireFault(t, dev.Wait(t.Context()), hip.OutOfBounds).Message, "by one of the last 1 launches")
}

func TestCheckedModeCatchesARawPointerToAFreedBuffer(t *testing.T) {
	dev := isolated(t, host.Config{Checked: true, Sanitize: hip.SanitizeOff, NoSpare: true})
	module, freed := load(t, dev, basics), upload(t, dev, []uint32{1})
	dangling := freed.Ptr()
	require.NoError(t, freed.Free())
	require.NoError(t, kernel(t, module, "fold").Launch(one, dangling, uint32(1), int32(0)))
	require.NoError(t, dev.Wait(t.Context()), "the kernel does not touch it")
	require.NoError(t, kernel(t, module, "poke").Launch(one, dangling, int64(0), uint32(1)))
	require.Equal(t, []string{"poke"}, requireFault(t, dev.Wait(t.Context()), hip.OutOfBounds).Launches)
}
