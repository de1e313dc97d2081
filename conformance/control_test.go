package conformance

import (
	"bytes"
	"context"
	"encoding/hex"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host"
)

// The sizes lie on both sides of the longest request that the mailbox takes.
func TestModulesOfEverySizeArriveWhole(t *testing.T) {
	each(t, func(t *testing.T, dev *hip.Device) {
		for _, n := range []int{1, 1000 << 10, 1 << 20, 3 << 20} {
			text := hex.EncodeToString(noise(n))[:n]
			module := load(t, dev, `__device__ char text[] = "`+text+`";`)
			require.True(t, text+"\x00" == string(download(t, must(hip.Global[byte](module, "text"))(t))), "%d bytes", n)
		}
	})
}

func TestGoroutinesEachGetTheirOwnModule(t *testing.T) {
	each(t, func(t *testing.T, dev *hip.Device) {
		code := must(dev.Compile(t.Context(), hip.Program{Source: `__device__ int value;`}))(t)
		var group errgroup.Group
		values := make([]*hip.Buffer[int32], 32)
		modules := make([]*hip.Module, len(values))
		for i := range values {
			group.Go(func() error {
				staged, err := hip.AllocHost[int32](t.Context(), dev, 1)
				if err != nil {
					return err
				}
				defer staged.Free(t.Context())
				if modules[i], err = dev.Load(t.Context(), code); err != nil {
					return err
				}
				if values[i], err = hip.Global[int32](modules[i], "value"); err != nil {
					return err
				}
				staged.Data[0] = int32(i)
				return values[i].Upload(t.Context(), staged.Data)
			})
		}
		require.NoError(t, group.Wait())
		for i, value := range values {
			require.Equal(t, []int32{int32(i)}, download(t, value))
			require.NoError(t, modules[i].Unload(t.Context()))
		}
	})
}

// withConstructor compiles a module for the CPU device that runs body as it loads.
func withConstructor(t *testing.T, dev *hip.Device, body string) *hip.Code {
	source := "#include <stdio.h>\n#include <unistd.h>\n" + answerSource + "\n__attribute__((constructor)) void start() { " + body + " }"
	return must(dev.Compile(t.Context(), hip.Program{Source: source}))(t)
}

func TestALoadThatHangsHoldsUpNoOtherCall(t *testing.T) {
	process := must(host.OpenProcess(t.Context(), host.Config{Backend: hip.CPU}))(t)
	defer process.Close()
	dev := process.Device
	answer := must(dev.Load(t.Context(), withConstructor(t, dev, "")))(t)
	launch := kernel(t, answer, "answer")
	stuck := withConstructor(t, dev, `puts("loading"); sleep(120);`)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var loading errgroup.Group
	loading.Go(func() error {
		_, err := dev.Load(ctx, stuck)
		return err
	})
	require.Eventually(t, func() bool { return process.TakeOutput() != "" }, time.Minute, time.Millisecond)

	out := must(hip.AllocHost[int32](t.Context(), dev, 1))(t)
	require.NoError(t, launch.Launch(one, out))
	require.NoError(t, dev.Wait(t.Context()))
	require.EqualValues(t, 42, out.Data[0])
	require.NoError(t, out.Free(t.Context()))
	cancel()
	require.ErrorIs(t, loading.Wait(), context.Canceled)
	require.NoError(t, dev.Wait(t.Context()), "cancelling ended only the load")
}

func TestALoadThatFailsSaysWhy(t *testing.T) {
	dev := isolated(t, host.Config{Backend: hip.CPU})
	_, err := dev.Load(t.Context(), withConstructor(t, dev, "*(volatile int*)8 = 1;"))
	var fault *hip.Fault
	require.ErrorAs(t, err, &fault)
	require.Equal(t, "SIGSEGV", fault.Signal)

	code := withConstructor(t, dev, `puts("");`)
	_, err = dev.LoadBytes(t.Context(), bytes.ReplaceAll(code.Image, []byte("puts\x00"), []byte("pvts\x00")))
	require.ErrorIs(t, err, driver.InvalidImage)
	require.ErrorContains(t, err, "pvts")
	require.EqualValues(t, 42, resultOf(t, dev, load(t, dev, answerSource), "answer"))
}

func TestAChildThatAModuleForksDoesNotServeTheHost(t *testing.T) {
	const forks = "if (fork() == 0) alarm(5);"
	process := must(host.OpenProcess(t.Context(), host.Config{Backend: hip.CPU}))(t)
	defer process.Close()
	dev := process.Device
	answer := kernel(t, must(dev.Load(t.Context(), withConstructor(t, dev, forks)))(t), "answer")
	work := func() {
		for range 200 {
			out := must(hip.AllocHost[int32](t.Context(), dev, 1))(t)
			require.NoError(t, answer.Launch(one, out))
			require.NoError(t, dev.Wait(t.Context()))
			require.EqualValues(t, 42, out.Data[0])
			require.NoError(t, out.Free(t.Context()))
		}
	}
	work()
	require.Empty(t, process.TakeOutput())

	require.NoError(t, kernel(t, load(t, dev, "#include <unistd.h>\n__global__ void k() { "+forks+" }"), "k").Launch(one))
	work()
}
