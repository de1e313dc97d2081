package conformance

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host"
)

// bothModes runs a test on isolated devices of its own, fast and checked. Kernels do not check themselves, so a fault ends the process.
func bothModes(t *testing.T, test func(t *testing.T, dev *hip.Device)) {
	t.Run("fast", func(t *testing.T) { test(t, isolated(t, host.Config{})) })
	t.Run("checked", func(t *testing.T) { test(t, isolated(t, host.Config{Checked: true, Sanitize: hip.SanitizeOff})) })
}

func requireFault(t *testing.T, err error, kind hip.FaultKind) *hip.Fault {
	t.Helper()
	var fault *hip.Fault
	require.ErrorAs(t, err, &fault)
	require.Equal(t, kind, fault.Kind, fault.Message)
	return fault
}

// outcome is the fault of work that may be noticed by a launch, or only by the wait.
func outcome(ctx context.Context, dev *hip.Device, launches ...func() error) error {
	for _, launch := range launches {
		if err := launch(); err != nil {
			return err
		}
	}
	return dev.Wait(ctx)
}

func requireWorks(t *testing.T, dev *hip.Device, poke *hip.Kernel) {
	t.Helper()
	x := upload(t, dev, []uint32{1, 2})
	require.NoError(t, poke.Launch(one, x, int64(1), uint32(7)))
	require.Equal(t, []uint32{1, 7}, download(t, x))
}

func crash(t *testing.T, dev *hip.Device, poke *hip.Kernel) *hip.Fault {
	t.Helper()
	require.NoError(t, poke.Launch(one, nil, int64(0), uint32(1)))
	return requireFault(t, dev.Wait(t.Context()), hip.OutOfBounds)
}

func TestTheDeviceWorksAgainAfterAFault(t *testing.T) {
	bothModes(t, func(t *testing.T, dev *hip.Device) {
		poke, stream := kernel(t, load(t, dev, basics), "poke"), newStream(t, dev)
		for range 2 {
			before := upload(t, dev, []uint32{5})
			require.Equal(t, []string{"poke"}, crash(t, dev, poke).Launches)

			_, err := before.Download(t.Context())
			require.ErrorIs(t, err, hip.ErrReset)
			require.ErrorIs(t, poke.Launch(one, before, int64(0), uint32(1)), hip.ErrReset)
			require.NoError(t, stream.Wait(t.Context()))
			requireWorks(t, dev, poke)
		}
	})
}

func TestAFaultOnOneStreamIsNotReportedAgain(t *testing.T) {
	dev := isolated(t, host.Config{})
	poke, stream := kernel(t, load(t, dev, basics), "poke"), newStream(t, dev)
	for _, wait := range []func(context.Context) error{stream.Wait, dev.DefaultStream().Wait, dev.Wait} {
		upload(t, dev, []uint32{1})
		require.NoError(t, poke.Launch(one.On(stream), nil, int64(0), uint32(1)))
		_ = requireFault(t, wait(t.Context()), hip.OutOfBounds)
		require.NoError(t, dev.Wait(t.Context()))
		requireWorks(t, dev, poke)
	}
}

func TestADeadlineStopsTheKernel(t *testing.T) {
	bothModes(t, func(t *testing.T, dev *hip.Device) {
		module := load(t, dev, basics)
		dawdle, poke := kernel(t, module, "dawdle"), kernel(t, module, "poke")
		x, theirs, idle := upload(t, dev, []uint32{0}), newStream(t, dev), newStream(t, dev)
		require.NoError(t, dawdle.Launch(one, x, uint32(1), ages))
		for range 5000 { // more than a GPU's own queue holds
			require.NoError(t, poke.Launch(one.On(theirs), x, int64(0), uint32(2)))
		}
		require.NoError(t, poke.Launch(one.On(idle), x, int64(0), uint32(2)))
		bystander := make(chan error)
		go func() { bystander <- theirs.Wait(t.Context()) }()

		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		err := dev.DefaultStream().Wait(ctx)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.Contains(t, requireFault(t, err, hip.Timeout).Launches, "dawdle")

		for _, err := range []error{<-bystander, idle.Wait(t.Context())} {
			require.ErrorIs(t, err, hip.ErrReset)
			require.NotErrorAs(t, err, new(*hip.Fault))
		}
		requireWorks(t, dev, poke)
	})
}

func TestADeadlineThatPassedBeforeTheWaitStillStopsTheKernel(t *testing.T) {
	dev := isolated(t, host.Config{})
	module, x := load(t, dev, basics), upload(t, dev, []uint32{3})
	ctx, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	require.Equal(t, context.DeadlineExceeded, dev.Wait(ctx), "there is no launch to stop")
	require.Equal(t, []uint32{3}, download(t, x))

	require.NoError(t, kernel(t, module, "dawdle").Launch(one, x, uint32(1), ages))
	_, err := x.Download(ctx)
	require.Equal(t, []string{"dawdle"}, requireFault(t, err, hip.Timeout).Launches)
	requireWorks(t, dev, kernel(t, module, "poke"))
}

func TestAnEndedContextStopsNothingThatItDidNotWaitFor(t *testing.T) {
	each(t, func(t *testing.T, dev *hip.Device) {
		x := upload(t, dev, []uint32{3})
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		require.ErrorIs(t, dev.Wait(ctx), context.Canceled)
		require.Equal(t, []uint32{3}, download(t, x))
	})
}

func TestWrittenGlobalsAreLostWithTheProcess(t *testing.T) {
	const source = `
__constant__ unsigned setting;
__device__ unsigned total;
extern "C" __global__ void add() { total += setting; }`
	dev := isolated(t, host.Config{})
	poke, module := kernel(t, load(t, dev, basics), "poke"), load(t, dev, source)
	add, setting := kernel(t, module, "add"), must(hip.Global[uint32](module, "setting"))(t)
	require.NoError(t, setting.Upload(t.Context(), []uint32{4}))
	require.NoError(t, add.Launch(one))
	require.NoError(t, dev.Wait(t.Context()))
	_ = crash(t, dev, poke)

	total := must(hip.Global[uint32](module, "total"))(t)
	_, err := total.Download(t.Context())
	require.ErrorIs(t, err, hip.ErrReset)
	require.ErrorContains(t, add.Launch(one), "the value of setting")

	require.NoError(t, setting.Upload(t.Context(), []uint32{5}))
	require.NoError(t, total.Fill(0))
	require.NoError(t, add.Launch(one))
	require.Equal(t, []uint32{5}, download(t, total))
}
