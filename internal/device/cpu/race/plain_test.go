package race

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip/driver"
)

const sharedBase, globalBase = 0x1000, 0x2000

func randomEvent(random *rand.Rand, words int) Event {
	e := Event{
		Address: []uint64{sharedBase, globalBase, globalBase + 4*globalCells}[random.IntN(3)] + 4*uint64(random.IntN(words)),
		Value:   []uint64{0, 1, driver.Poison, driver.Poison * 0x01010101}[random.IntN(4)],
		Site:    uint32(random.IntN(4)), Bytes: 4, Thread: uint16(random.IntN(4) * 20), Changed: random.IntN(4) > 0,
	}
	switch n := random.IntN(400); {
	case n < 40:
		e.Op = AfterBarrier
	case n < 80:
		e.Op = Op(random.IntN(int(AfterExchange)))
	case n < 160:
		e.Op = Write
	case n == 160:
		e.Address, e.Bytes = e.Address+2, 2
	}
	return e
}

func TestPlainAccessesAreRecordedAsAllOthersAre(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var launches [2]Launch
	var blocks [2]Block
	short, long := &blocks[0], &blocks[1]
	for range 200 {
		words := 1 + random.IntN(16)
		for i := range blocks {
			launches[i].Begin(32, false, func(a, b uint32) bool { return a == b })
			blocks[i].Arrays = []Array{{Base: sharedBase, Bytes: 4 * uint64(words)}}
		}
		for index := range uint64(3) {
			short.Begin(&launches[0], index, 64)
			long.Begin(&launches[1], index, 64)
			for range 60 {
				e := randomEvent(random, words)
				short.Reports, long.Reports = short.Reports[:0], long.Reports[:0] // so that none hides the next
				if short.Add([]Event{e}); e.Op < Fence {
					long.now++
					long.access(&long.threads[e.Thread], &e)
				} else {
					long.Add([]Event{e})
				}
				require.Len(t, short.Reports, len(long.Reports))
				require.Equal(t, long.outOfStep == nil, short.outOfStep == nil)
				require.True(t, *long.cell(e.Address) == *short.cell(e.Address) && slices.Equal(long.Arrays[0].cells, short.Arrays[0].cells), "cells, after %+v", e)
				require.True(t, slices.Equal(long.threads, short.threads) && long.marks[e.Thread] == short.marks[e.Thread], "threads, after %+v", e)
			}
		}
	}
}
