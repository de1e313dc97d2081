package conformance

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/internal/sys/procfs"
)

// hold runs until the host sets *gate, or for about ten seconds.
const holdSource = `
extern "C" __global__ void hold(volatile unsigned* gate, unsigned* done) {
  for (long long start = clock64(); !*gate && clock64() - start < 20000000000LL;) {}
  *done = *gate;
}`

// everyDevice runs a test on devices of its own, in both placements and both modes.
func everyDevice(t *testing.T, test func(t *testing.T, dev *hip.Device)) {
	t.Run("isolated", func(t *testing.T) { bothModes(t, test) })
	for name, checked := range map[string]bool{"in process/fast": false, "in process/checked": true} {
		t.Run(name, func(t *testing.T) {
			dev := must(openInProcess(t.Context(), hip.Config{Checked: checked}))(t)
			t.Cleanup(func() { require.NoError(t, dev.Close()) })
			test(t, dev)
		})
	}
}

// holding launches a kernel that runs until open is called. open checks that it was not stopped.
func holding(t *testing.T, dev *hip.Device, stream *hip.Stream) (open func()) {
	hold, done := kernel(t, load(t, dev, holdSource), "hold"), upload(t, dev, []uint32{0})
	gate := must(hip.AllocHost[uint32](t.Context(), dev, 1))(t)
	require.NoError(t, hold.Launch(one.On(stream), gate, done))
	return func() {
		atomic.StoreUint32(&gate.Data[0], 1)
		require.Equal(t, []uint32{1}, download(t, done), "the kernel ran until it was let go")
		require.NoError(t, gate.Free(t.Context()))
	}
}

func cancelledAfter(t *testing.T, delay time.Duration) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(delay, cancel)
	return ctx
}

func TestCancellingEndsOneCallAndNothingElse(t *testing.T) {
	const size, soon = 3 << 20, 15 * time.Millisecond
	want := noise(size)
	everyDevice(t, func(t *testing.T, dev *hip.Device) {
		x, target := upload(t, dev, want), upload(t, dev, want)
		code := must(dev.Compile(t.Context(), hip.Program{Source: basics}))(t)
		pinned, plain := must(hip.AllocHost[byte](t.Context(), dev, size))(t), make([]byte, size)
		defer pinned.Free(context.Background())
		stream, closing, event := newStream(t, dev), newStream(t, dev), must(dev.NewEvent())(t)
		open := holding(t, dev, nil)
		require.NoError(t, errors.Join(event.Record(stream), target.On(closing).Fill(0)))

		for name, call := range map[string]func(context.Context) error{
			"device":       dev.Wait,
			"stream":       stream.Wait,
			"event":        event.Wait,
			"close":        closing.Close,
			"download":     func(ctx context.Context) error { return x.DownloadTo(ctx, plain) },
			"small":        func(ctx context.Context) error { return x.Slice(0, 8).DownloadTo(ctx, plain[:8]) },
			"pinned":       func(ctx context.Context) error { return x.DownloadTo(ctx, pinned.Data) },
			"small pinned": func(ctx context.Context) error { return x.Slice(0, 8).DownloadTo(ctx, pinned.Data[:8]) },
		} {
			require.Equal(t, context.Canceled, call(cancelledAfter(t, soon)), name)
		}
		// Whether these must wait for a kernel depends on the device.
		errs := []error{target.Upload(cancelledAfter(t, soon), want)}
		if dev.Info().Backend == hip.CPU { // a call to a GPU's driver in this process cannot be cancelled
			_, allocErr := hip.Alloc[byte](cancelledAfter(t, soon), dev, 5<<20)
			_, loadErr := dev.Load(cancelledAfter(t, soon), code)
			errs = append(errs, allocErr, loadErr)
		}
		for _, err := range errs {
			require.True(t, err == nil || errors.Is(err, context.Canceled), "%v", err)
		}

		open()
		require.NoError(t, errors.Join(dev.Wait(t.Context()), event.Wait(t.Context()), closing.Close(t.Context())))
		require.Equal(t, size, bytes.Count(plain, []byte{0}), "a download wrote after it had returned")
		require.Equal(t, size, bytes.Count(pinned.Data, []byte{0}), "a download wrote after it had returned")
		require.True(t, bytes.Equal(want, download(t, x)))
		requireWorks(t, dev, kernel(t, must(dev.Load(t.Context(), code))(t), "poke"))
	})
}

func TestCallsCancelledAtAnyMomentAreRightOrSaySo(t *testing.T) {
	const size = 6 << 20
	want := noise(size)
	everyDevice(t, func(t *testing.T, dev *hip.Device) {
		code := must(dev.Compile(t.Context(), hip.Program{Source: basics}))(t)
		var group errgroup.Group
		for seed := range uint64(3) {
			stream, x := newStream(t, dev), upload(t, dev, want)
			pinned := must(hip.AllocHost[byte](t.Context(), dev, size))(t)
			defer pinned.Free(context.Background())
			group.Go(func() error {
				random, plain := rand.New(rand.NewPCG(seed, 2)), make([]byte, size)
				for range 30 {
					ctx := cancelledAfter(t, time.Duration(random.IntN(3<<random.IntN(21))))
					dst := [][]byte{plain, pinned.Data}[random.IntN(2)][:1+random.IntN(size>>random.IntN(12))]
					err := x.Slice(0, len(dst)).On(stream).DownloadTo(ctx, dst)
					right := bytes.Equal(want[:len(dst)], dst)
					clear(dst)
					if err == nil {
						_, err = hip.Upload(ctx, dev, want[:len(dst)])
					} else {
						right = true
					}
					if err == nil {
						_, err = dev.Load(ctx, code)
					}
					if err != nil && !errors.Is(err, context.Canceled) {
						return err
					}
					if err := stream.Wait(t.Context()); err != nil {
						return err
					}
					if !right || slices.Max(dst) != 0 {
						return errors.New("a download was wrong, or wrote after it had returned")
					}
				}
				return nil
			})
		}
		require.NoError(t, group.Wait())
	})
}

func TestAWaitCanBeCancelledWhileAnotherGoroutineFillsTheQueue(t *testing.T) {
	dev := isolated(t, host.Config{NoSpare: true})
	const source = `struct Wide { char bytes[2048]; }; __global__ void count(unsigned* x, Wide) { ++*x; }`
	const launches = 40_000 // more than the queue holds
	count, x := kernel(t, load(t, dev, source), "count"), upload(t, dev, []uint32{0})
	open := holding(t, dev, nil)
	var launched atomic.Int64
	var launcher errgroup.Group
	launcher.Go(func() (err error) {
		for ; err == nil && launched.Load() < launches; launched.Add(1) {
			err = count.Launch(one, x, [2048]byte{})
		}
		return err
	})
	for seen := int64(0); seen == 0 || seen != launched.Load(); time.Sleep(50 * time.Millisecond) {
		seen = launched.Load()
	}
	require.Equal(t, context.Canceled, dev.Wait(cancelledAfter(t, 15*time.Millisecond)))
	open()
	require.NoError(t, launcher.Wait())
	require.Equal(t, []uint32{launches}, download(t, x))
}

func TestACancelledCallGivesBackWhatItMade(t *testing.T) {
	process := must(host.OpenProcess(t.Context(), host.Config{Backend: hip.CPU}))(t)
	defer process.Close()
	dev := process.Device
	const size = 1 << 30
	mapped := func() int64 { return procfs.ReadTable(fmt.Sprintf("/proc/%d/status", process.Pid())).Number("VmSize") }
	holding(t, dev, nil)() // the first launch maps stacks
	open, before := holding(t, dev, nil), mapped()
	for range 3 {
		if x, err := hip.Alloc[byte](cancelledAfter(t, 15*time.Millisecond), dev, size+1); !errors.Is(err, context.Canceled) {
			require.NoError(t, errors.Join(err, x.Free())) // it got ahead of the kernel
		}
	}
	open()
	require.Eventually(t, func() bool {
		buffer := must(hip.Alloc[byte](t.Context(), dev, 1))(t) // freed memory moves on at an allocation
		return buffer.Free() == nil && mapped() < before+size
	}, time.Minute, 10*time.Millisecond)
}
