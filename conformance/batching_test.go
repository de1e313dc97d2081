package conformance

import (
	"bytes"
	"context"
	"flag"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hiploader/hiploader/hip"
)

const (
	programBuffers = 4
	programStreams = 3
	programLength  = 300 // of each buffer
)

// step is one operation of a random program, or a burst of launches.
type step struct {
	Kind           string
	Stream, To     int
	From           int // never To
	Value          uint32
	Repeat, Blocks int
}

var steps = rapid.Custom(func(t *rapid.T) step {
	to := rapid.IntRange(0, programBuffers-1).Draw(t, "to")
	return step{
		Kind:   rapid.SampledFrom([]string{"launch", "launch", "launch", "copy", "fill", "upload", "download", "replace", "refused"}).Draw(t, "kind"),
		Stream: rapid.IntRange(0, programStreams-1).Draw(t, "stream"),
		To:     to,
		From:   (to + rapid.IntRange(1, programBuffers-1).Draw(t, "from")) % programBuffers,
		Value:  rapid.Uint32().Draw(t, "value"),
		Repeat: rapid.IntRange(1, 300).Draw(t, "repeat"),
		Blocks: rapid.IntRange(1, 5).Draw(t, "blocks"),
	}
})

// machine runs programs. Events order the uses of each buffer, and nothing else
// orders the streams, so a program has one right result.
type machine struct {
	dev       *hip.Device
	fold, mix *hip.Kernel
	streams   []*hip.Stream
	lastUse   []*hip.Event
}

// run returns all that the program downloads. Unbatched, it waits after every operation.
func (m *machine) run(t *rapid.T, program []step, unbatched bool) (results [][]uint32) {
	ctx := context.Background()
	done := func(err error) {
		require.NoError(t, err)
		if unbatched {
			require.NoError(t, m.dev.Wait(ctx))
		}
	}
	buffers := make([]*hip.Buffer[uint32], programBuffers)
	for i := range buffers {
		buffers[i] = must(hip.Upload(ctx, m.dev, make([]uint32, programLength)))(t)
	}
	for _, s := range program {
		stream := m.streams[s.Stream]
		done(stream.After(m.lastUse[s.To]))
		done(stream.After(m.lastUse[s.From]))
		to, from := buffers[s.To].On(stream), buffers[s.From]
		switch s.Kind {
		case "launch":
			for i := range s.Repeat {
				if i%s.Blocks == 1 { // within the burst, with nothing that looks at an event
					done(m.lastUse[s.To].Record(stream))
					done(stream.After(m.lastUse[s.To]))
					done(to.Slice(i, i+1).Fill(byte(i)))
					done(to.Slice(0, 2).Upload(ctx, []uint32{s.Value, uint32(i)}))
					done(to.Slice(2, 9).CopyFrom(from.Slice(0, 7)))
				}
				if s.Value>>(i%32)&1 == 0 {
					done(m.fold.Launch(hip.Over(programLength, 32<<(i%4)).On(stream), to, s.Value+uint32(i), int32(programLength-i%7)))
				} else {
					done(m.mix.Launch(hip.Over(64*(s.Blocks+i%3), 64).On(stream), int32(programLength), from, to))
				}
			}
		case "copy":
			done(to.CopyFrom(from))
		case "fill":
			done(to.Slice(0, s.Repeat).Fill(byte(s.Value)))
		case "upload":
			done(to.Slice(s.Repeat-1, s.Repeat).Upload(ctx, []uint32{s.Value}))
		case "download":
			results = append(results, must(to.Download(ctx))(t))
		case "replace":
			done(to.Free())
			buffers[s.To] = must(hip.Alloc[uint32](ctx, m.dev, programLength))(t)
			done(buffers[s.To].On(stream).CopyFrom(from))
		case "refused":
			require.ErrorContains(t, m.fold.Launch(one.On(stream), to, float64(s.Value), int32(1)), "argument 2")
		}
		done(m.lastUse[s.To].Record(stream))
		done(m.lastUse[s.From].Record(stream))
	}
	for _, buffer := range buffers {
		results = append(results, must(buffer.Download(ctx))(t))
		done(buffer.Free())
	}
	return results
}

func TestBatchingChangesNoResult(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		require.NoError(t, flag.Set("rapid.seed", "1"))
	}
	each(t, func(t *testing.T, dev *hip.Device) {
		module := load(t, dev, basics)
		m := &machine{dev: dev, fold: kernel(t, module, "fold"), mix: kernel(t, module, "mix")}
		m.streams = []*hip.Stream{dev.DefaultStream(), newStream(t, dev), newStream(t, dev)}
		for range programBuffers {
			event := must(dev.NewEvent())(t)
			defer event.Close()
			m.lastUse = append(m.lastUse, event)
		}
		rapid.Check(t, func(t *rapid.T) {
			program := rapid.SliceOfN(steps, 10, 40).Draw(t, "program")
			require.Equal(t, m.run(t, program, true), m.run(t, program, false))
		})
	})
}

func TestALaunchAllocatesNothing(t *testing.T) {
	dev := must(placements[1].open())(t)
	fold, x := kernel(t, load(t, dev, basics), "fold"), upload(t, dev, []uint32{0})
	by := uint32(1000)
	allocations := testing.AllocsPerRun(1000, func() {
		by++
		if err := fold.Launch(hip.Over(1, 32), x, by, int32(1)); err != nil {
			t.Fatal(err)
		}
	})
	require.Zero(t, allocations)
}

func TestALongBacklogWithNoPatternKeepsItsOrder(t *testing.T) {
	each(t, func(t *testing.T, dev *hip.Device) {
		module, random := load(t, dev, basics), rand.New(rand.NewPCG(1, 2))
		fold, mix := kernel(t, module, "fold"), kernel(t, module, "mix")
		x, from, want := upload(t, dev, []uint32{0}), upload(t, dev, []uint32{0x5a5a}), uint32(0)
		for range 30_000 {
			var err error
			if by := random.Uint32(); by%2 == 0 {
				want, err = want*31+by, fold.Launch(one, x, by, int32(1))
			} else {
				want, err = (want^0x5a5a)*7+1+by%3, mix.Launch(hip.Over(int(1+by%3), 1), int32(1), from, x)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		require.Equal(t, []uint32{want}, download(t, x))
	})
}

// The device's clock runs at under 6 GHz, so the kernels before an event set a
// least time for it. Events that batching had moved would fall short of that.
func TestEventsAmongBatchedLaunchesMeasureTheLaunchesBetweenThem(t *testing.T) {
	const ticks, atLeast = 60_000, 10 * time.Microsecond
	each(t, func(t *testing.T, dev *hip.Device) {
		dawdle, x := kernel(t, load(t, dev, basics), "dawdle"), upload(t, dev, []uint32{0})
		random := rand.New(rand.NewPCG(3, 4))
		counts, events := make([]int, 40), make([]*hip.Event, 40)
		for i := range events {
			counts[i] = random.IntN(1 << random.IntN(10))
			events[i] = must(dev.NewEvent())(t)
			defer events[i].Close()
			for range counts[i] {
				require.NoError(t, events[i].Record(nil)) // only its last record counts
				require.NoError(t, dawdle.Launch(one, x, uint32(i), int64(ticks)))
			}
			require.NoError(t, events[i].Record(nil))
		}
		for i := 1; i < len(events); i++ {
			require.GreaterOrEqual(t, must(events[i].Since(t.Context(), events[i-1]))(t), time.Duration(counts[i])*atLeast)
		}
	})
}

// A GPU runs small transfers between launches as kernels of the same batch.
func TestTransfersAmongLaunchesMoveExactlyTheirBytes(t *testing.T) {
	const size = 20_000
	each(t, func(t *testing.T, dev *hip.Device) {
		ctx, random := t.Context(), rand.New(rand.NewPCG(5, 6))
		fold, x := kernel(t, load(t, dev, basics), "fold"), upload(t, dev, []uint32{0})
		want := [2][]byte{make([]byte, size), make([]byte, size)}
		buffers := [2]*hip.Buffer[byte]{upload(t, dev, want[0]), upload(t, dev, want[1])}
		for range 40 {
			for range 100 {
				align, to := 1<<(4*random.IntN(2)), random.IntN(2)
				length := 1 + random.IntN(1<<random.IntN(15))
				start, from := random.IntN(size-length)&-align, random.IntN(size-length)&-align
				part, wanted := buffers[to].Slice(start, start+length), want[to][start:start+length]
				require.NoError(t, fold.Launch(one, x, uint32(1), int32(1)))
				switch kind, value := random.IntN(3), byte(random.Uint32()); kind {
				case 0:
					copy(wanted, bytes.Repeat([]byte{value}, length))
					require.NoError(t, part.Fill(value))
				case 1:
					copy(wanted, want[1-to][from:])
					require.NoError(t, part.CopyFrom(buffers[1-to].Slice(from, from+length)))
				default:
					for i := range wanted {
						wanted[i] = value + byte(i)
					}
					require.NoError(t, part.Upload(ctx, wanted))
				}
			}
			require.Equal(t, want, [2][]byte{download(t, buffers[0]), download(t, buffers[1])})
		}
	})
}
