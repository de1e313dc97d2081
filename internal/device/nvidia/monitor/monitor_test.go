package monitor

import (
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/ptxcheck/layout"
)

// Package ptxcheck tests kernels and the monitor together, on a GPU. These tests need none.

func TestALimitCountsTheOffsetsThatFit(t *testing.T) {
	m := New(nil, driver.SanitizeAuto)
	m.Allow(0x2000, 100)
	m.Allow(0x1000, 16)
	m.Allow(0x3000, 100)
	m.Forbid(0x3000)
	for pointer, want := range map[uint64]uint64{0: 0, 0x1000: 9, 0x1008: 1, 0x100c: 0, 0x1010: 0, 0x2004: 89, 0x2002: 0, 0x3000: 0} {
		l := &driver.Launch{Function: &driver.Function{Offsets: []uint32{0, 8}}, Args: binary.LittleEndian.AppendUint64(make([]byte, 8), pointer)}
		assert.Equal(t, want, m.valueOf(layout.Limit{Param: 1, Span: 8, Align: 4}, l), "%#x", pointer)
	}
}

func TestRecordsBecomeFindings(t *testing.T) {
	word := func(line int) layout.Place { return layout.Place{File: 1, Line: line, Bytes: 4, Align: 4} }
	tile := layout.Place{File: 1, Line: 30, Bytes: 4, Align: 4, Space: driver.SharedSpace, Array: true, Name: "tile", ArrayBytes: 64}
	module := &Module{Description: layout.Description{
		Files: []string{"", "k.hip"}, Places: []layout.Place{{}, word(10), word(20), tile}, Groups: [][]layout.Member{{{8, 1}, {0, 2}}},
	}}
	const buffer, array = 1 << 40, 0x400 << 32
	for _, c := range []struct {
		record layout.Record
		kind   driver.FindingKind
		line   int
		offset int64 // from the buffer or the array
	}{
		{layout.Record{Code: layout.BadAccess, Address: buffer, Extra: 8}, driver.BadAddress, 10, 8},
		{layout.Record{Code: layout.BadAccess, Address: buffer - 4}, driver.BadAddress, 20, -4},
		{layout.Record{Code: layout.BadAccess, Address: buffer + 1, Extra: 99}, driver.Misaligned, 10, 9},
		{layout.Record{Code: 3*8 + layout.BadShared, Address: array + 1<<32 - 0x400}, driver.BadAddress, 30, -0x800},
		{layout.Record{Code: 3*8 + layout.BadShared, Address: array + 0x402}, driver.Misaligned, 30, 2},
		{layout.Record{Code: 3*8 + layout.DataRace, Address: array + 0x405, Extra: 33<<36 | 2<<16}, driver.DataRace, 30, 4},
	} {
		l := &launch{kernel: &kernel{}, module: module, block: driver.Dim3{X: 32, Y: 2, Z: 1}}
		findings := l.findings([]layout.Record{{Code: 8 + layout.PoisonRead}, c.record}, "")
		require.Len(t, findings, 1, "a fault hides notes")
		f, origin := findings[0], uint64(buffer)
		if f.Space == driver.SharedSpace {
			origin = f.Object.Base
		}
		assert.Equal(t, []any{c.kind, c.line, c.offset}, []any{f.Kind, f.Line, int64(f.Address - origin)})
		if c.kind == driver.DataRace {
			assert.Equal(t, &driver.Access{File: "k.hip", Line: 20, Thread: driver.Dim3{X: 1, Y: 1}}, f.Other)
		}
	}
}

func TestOnlyALargeLaunchThatRepeatsTracesLessOften(t *testing.T) {
	traced := func(blocks uint32, vary bool) (runs []int) {
		k := newKernel(layout.Kernel{})
		for run := 1; run <= 5; run++ {
			l := &driver.Launch{Grid: driver.Dim3{X: blocks, Y: 1, Z: 1}}
			if vary {
				l.Args = []byte{byte(run)}
			}
			if k.budgetFor(l) > 0 {
				runs = append(runs, run)
			}
		}
		return runs
	}
	assert.Equal(t, []int{1, 2, 4}, traced(smallLaunch+1, false))
	assert.Len(t, traced(smallLaunch+1, true), 5)
	assert.Len(t, traced(smallLaunch, false), 5)
}
