package conformance

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host"
)

var stressFaults = flag.Int("faults", 4, "how many faults each stress test causes")

// duringCopies calls release while another goroutine keeps copying want to and from x.
// Those copies may then be refused, but one that is not must be right.
func duringCopies(t *testing.T, x *hip.Buffer[byte], want []byte, delay time.Duration, release func()) {
	t.Helper()
	require.NoError(t, x.Upload(t.Context(), want))
	var copier errgroup.Group
	copier.Go(func() error {
		for got := make([]byte, len(want)); ; {
			if err := x.DownloadTo(t.Context(), got); err != nil {
				return err
			}
			if !bytes.Equal(want, got) {
				return errors.New("a download was wrong")
			}
			if err := x.Upload(t.Context(), want); err != nil {
				return err
			}
		}
	})
	time.Sleep(delay)
	release()
	err := copier.Wait()
	require.True(t, errors.Is(err, driver.InvalidValue) || errors.Is(err, driver.InvalidHandle) || errors.Is(err, hip.ErrClosed), "%v", err)
}

func TestReleasingWhatAnotherGoroutineIsCopying(t *testing.T) {
	const size = 16 << 20
	want, ones := noise(size), bytes.Repeat([]byte{1}, size)
	each(t, func(t *testing.T, dev *hip.Device) {
		ctx := t.Context()
		alloc := func() *hip.Buffer[byte] { return must(hip.Alloc[byte](ctx, dev, size))(t) }
		code := must(dev.Compile(ctx, hip.Program{Source: fmt.Sprintf("__device__ char table[%d];", size)}))(t)
		for round := range 6 {
			delay := time.Duration(1+3*round) * time.Millisecond
			x, next := alloc(), (*hip.Buffer[byte])(nil)
			duringCopies(t, x, want, delay, func() {
				require.NoError(t, errors.Join(x.Free(), dev.Wait(ctx)))
				next = alloc()
				require.NoError(t, next.Fill(1))
			})
			require.True(t, bytes.Equal(ones, download(t, next)), "a copy reached the next owner of the memory")

			stream := newStream(t, dev)
			duringCopies(t, next.On(stream), want, delay, func() { require.NoError(t, stream.Close(ctx)) })

			module := must(dev.Load(ctx, code))(t)
			duringCopies(t, must(hip.Global[byte](module, "table"))(t), want, delay, func() { require.NoError(t, module.Unload(ctx)) })
			require.NoError(t, errors.Join(next.Free(), dev.Wait(ctx)))
		}
	})
}

func TestClosingADeviceThatAnotherGoroutineIsCopying(t *testing.T) {
	want := noise(16 << 20)
	for _, dev := range []*hip.Device{must(openInProcess(t.Context(), hip.Config{}))(t), isolated(t, host.Config{})} {
		x := must(hip.Alloc[byte](t.Context(), dev, len(want)))(t)
		duringCopies(t, x, want, 5*time.Millisecond, func() { require.NoError(t, dev.Close()) })
	}
}

func TestClosingADeviceTellsABlockedLaunchThatItIsClosed(t *testing.T) {
	dev := isolated(t, host.Config{NoSpare: true})
	module, x := load(t, dev, basics), upload(t, dev, []uint32{0})
	poke := kernel(t, module, "poke")
	require.NoError(t, kernel(t, module, "dawdle").Launch(one, x, uint32(1), ages))
	var launched atomic.Int64
	var launcher errgroup.Group
	launcher.Go(func() (err error) {
		for ; err == nil; launched.Add(1) {
			err = poke.Launch(one, x, int64(0), uint32(2))
		}
		return err
	})
	for seen := int64(-1); seen != launched.Load(); time.Sleep(50 * time.Millisecond) {
		seen = launched.Load() // until the queue is full
	}
	require.NoError(t, dev.Close())
	require.ErrorIs(t, launcher.Wait(), hip.ErrClosed)
}

// job uses a little of everything on a stream of its own, and checks its result unless that was lost.
func job(ctx context.Context, dev *hip.Device, code *hip.Code, random *rand.Rand) (err error) {
	module, err := dev.Load(ctx, code)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, module.Unload(ctx)) }()
	fold, err := module.Kernel("fold")
	if err != nil {
		return err
	}
	stream, err := dev.NewStream()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stream.Close(ctx)) }()

	want := make([]uint32, 1+random.IntN(1<<random.IntN(17)))
	pinned, err := hip.AllocHost[uint32](ctx, dev, len(want))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, pinned.Free(ctx)) }()
	copy(pinned.Data, want)
	x, err := hip.Upload(ctx, dev, want)
	if err != nil {
		return err
	}
	defer x.Free()

	inPlace := random.IntN(2) == 0
	for range 1 + random.IntN(8) {
		target, by := any(x), random.Uint32()
		if inPlace {
			target = pinned
		}
		if err := fold.Launch(hip.Over(len(want), 256).On(stream), target, by, int32(len(want))); err != nil {
			return err
		}
		for i := range want {
			want[i] = want[i]*31 + by + uint32(i)
		}
	}
	got := pinned.Data
	if inPlace {
		err = waitByEvent(ctx, dev, stream)
	} else {
		got, err = x.On(stream).Download(ctx)
	}
	if err == nil && !slices.Equal(want, got) {
		panic("a wrong result passed") // as an error, it could hide behind that of a release
	}
	return err
}

func waitByEvent(ctx context.Context, dev *hip.Device, stream *hip.Stream) error {
	event, err := dev.NewEvent()
	if err != nil {
		return err
	}
	defer event.Close()
	if err := event.Record(stream); err != nil {
		return err
	}
	return event.Wait(ctx)
}

func byAFault(err error) bool {
	_, isFault := errors.AsType[*hip.Fault](err)
	return isFault || errors.Is(err, hip.ErrReset)
}

// stress runs jobs on several goroutines, among crashes and deadlines, and closes the device under them.
func stress(t *testing.T, config host.Config) {
	dev := isolated(t, config)
	code := must(dev.Compile(t.Context(), hip.Program{Source: basics}))(t)
	module, stream := must(dev.Load(t.Context(), code))(t), must(dev.NewStream())(t)
	poke, dawdle := kernel(t, module, "poke"), kernel(t, module, "dawdle")

	var right atomic.Int64
	var workers errgroup.Group
	for seed := range uint64(6) {
		workers.Go(func() error {
			for random := rand.New(rand.NewPCG(seed, 1)); ; {
				switch err := job(t.Context(), dev, code, random); {
				case err == nil:
					right.Add(1)
				case errors.Is(err, hip.ErrClosed):
					return nil
				case !byAFault(err):
					return err
				}
			}
		})
	}
	for round := range *stressFaults {
		goal := right.Load() + 5
		require.Eventually(t, func() bool { return right.Load() >= goal }, time.Minute, time.Millisecond)
		limit := time.Minute
		var err error
		if round%2 == 0 {
			err = poke.Launch(one.On(stream), nil, int64(0), uint32(1))
		} else {
			limit, err = 200*time.Millisecond, dawdle.Launch(one.On(stream), nil, uint32(1), ages)
		}
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		if err == nil {
			err = stream.Wait(ctx)
		}
		cancel()
		require.True(t, byAFault(err), "round %d: %v", round, err)
	}
	require.NoError(t, dev.Close())
	require.NoError(t, workers.Wait())
}

// holdings counts what a device could leave behind in this process.
func holdings(t require.TestingT) map[string]int {
	runtime.GC()
	return map[string]int{
		"goroutines":  runtime.NumGoroutine(),
		"descriptors": len(must(os.ReadDir("/proc/self/fd"))(t)),
		"mappings":    strings.Count(string(must(os.ReadFile("/proc/self/maps"))(t)), "hiploader-ring"),
	}
}

func requireNoMoreThan(t *testing.T, before map[string]int) {
	t.Helper()
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		now := holdings(t)
		now["goroutines"] -= 2 // those of this check
		for what, count := range before {
			assert.LessOrEqual(t, now[what], count, what)
		}
	}, 20*time.Second, 20*time.Millisecond)
}

func TestJobsAmongFaultsAreRightOrLost(t *testing.T) {
	require.NoError(t, isolated(t, host.Config{}).Close()) // what all devices share is started once
	before := holdings(t)
	t.Run("fast", func(t *testing.T) { stress(t, host.Config{}) })
	t.Run("checked", func(t *testing.T) { stress(t, host.Config{Checked: true}) })
	requireNoMoreThan(t, before)
}

func TestOpeningFaultingAndClosingLeavesNothing(t *testing.T) {
	require.NoError(t, isolated(t, host.Config{}).Close())
	before := holdings(t)
	for range *stressFaults {
		t.Run("round", func(t *testing.T) {
			dev := isolated(t, host.Config{Backend: hip.CPU})
			download(t, upload(t, dev, []uint32{1}))
			poke := kernel(t, load(t, dev, basics), "poke")
			_ = crash(t, dev, poke)
			requireWorks(t, dev, poke)
		})
	}
	requireNoMoreThan(t, before)
}
