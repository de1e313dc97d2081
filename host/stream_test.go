package host_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host"
)

// A kernel runs until the host sets a flag, which the host does only after its waits for other work.
func TestAWaitOnTheCPUDeviceCoversNoLaterWork(t *testing.T) {
	const source = `__global__ void add(int* p, int x) { *p += x; }
		__global__ void hold(volatile int* flag, int* p) {
			for (const long long start = clock64(); !*flag && clock64() - start < 30'000'000'000;) {}
			*p += *flag;
		}`
	ctx := t.Context()
	dev, err := host.Open(ctx, host.Config{Backend: driver.CPU, NoSpare: true})
	require.NoError(t, err)
	defer dev.Close()
	code, err := dev.Compile(ctx, hip.Program{Source: source})
	require.NoError(t, err)
	module, err := dev.Load(ctx, code)
	require.NoError(t, err)
	add, err := module.Kernel("add")
	require.NoError(t, err)
	hold, err := module.Kernel("hold")
	require.NoError(t, err)
	one := hip.Over(1, 1)

	for range 3 {
		flag, err := hip.Upload(ctx, dev, []int32{0})
		require.NoError(t, err)
		sum, err := hip.Upload(ctx, dev, []int32{0})
		require.NoError(t, err)
		held, err := dev.NewStream()
		require.NoError(t, err)
		event, err := dev.NewEvent()
		require.NoError(t, err)

		require.NoError(t, add.Launch(one.On(held), sum, int32(1)))
		require.NoError(t, event.Record(held))
		require.NoError(t, hold.Launch(one.On(held), flag, sum))
		require.NoError(t, add.Launch(one.On(held), sum, int32(100)))
		require.NoError(t, flag.On(held).Upload(ctx, []int32{0}))
		require.NoError(t, event.Wait(ctx))
		done, err := held.Done(ctx)
		require.NoError(t, err)
		assert.False(t, done)

		other, err := dev.NewStream()
		require.NoError(t, err)
		require.NoError(t, add.Launch(one.On(other), flag, int32(10)))
		require.NoError(t, other.Wait(ctx))
		got, err := sum.On(held).Download(ctx)
		require.NoError(t, err)
		assert.Equal(t, []int32{111}, got)
		got, err = flag.Download(ctx)
		require.NoError(t, err)
		assert.Equal(t, []int32{0}, got)
	}
}
