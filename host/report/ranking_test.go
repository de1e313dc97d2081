package report

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRanking(t *testing.T) {
	r := New()
	add := func(name, reference string, status Status, median, spread float64) {
		times := &Timing{P10: (median - spread) / 1e6, Median: median / 1e6, P90: (median + spread) / 1e6}
		resources := &Resources{Registers: 32, SpillBytes: new(0), Occupancy: 0.5}
		r.Add(Step{Name: name, Reference: reference, Status: status, KernelSeconds: times, Speedup: 40 / median, Resources: resources})
	}
	add("plain", "", Pass, 40, 1)
	add("b", "plain", Pass, 11, 1)
	add("a", "plain", Pass, 10, 1)
	add("c", "plain", Pass, 12.5, 1)
	add("wrong", "plain", Fail, 1, 0)
	add("other", "", Pass, 5, 0)
	rankings := r.Rankings()
	require.Len(t, rankings, 2)
	require.Equal(t, `#   check  median   p10 to p90                                speed-up   registers  spills  occupancy
1=  a      10 us    9 us to 11 us       #####                 4.00x      32         0 B     50%
1=  b      11 us    10 us to 12 us      #####                 3.64x      32         0 B     50%
3   c      12.5 us  11.5 us to 13.5 us  ######                3.20x      32         0 B     50%
4   plain  40 us    39 us to 41 us      ####################  reference  32         0 B     50%
`, rankings[0].table())
}

func TestASweepThatIsAllSkippedIsAnError(t *testing.T) {
	r := New()
	r.Add(Step{Sweep: "a", Status: Skip})
	r.Add(Step{Sweep: "a", Status: Pass})
	r.RefuseEmptySweeps()
	require.Equal(t, Pass, r.Status)
	r.Add(Step{Sweep: "b", Status: Skip})
	r.RefuseEmptySweeps()
	require.Equal(t, Error, r.Status)
}

func TestEachSizeIsRankedApart(t *testing.T) {
	r := New()
	add := func(name, inputs string, median float64) {
		r.Add(Step{Name: name, Reference: "plain.cu", Inputs: inputs, Status: Pass, KernelSeconds: &Timing{P10: median, Median: median, P90: median}})
	}
	add("a[8]", "8", 1)
	add("a[64]", "64", 9)
	require.Len(t, r.Rankings(), 1)
	add("b[8]", "8", 2)
	add("b[64]", "64", 7)
	rankings := r.Rankings()
	require.Len(t, rankings, 2)
	require.Equal(t, "64", rankings[1].Inputs)
	require.Equal(t, "b[64]", rankings[1].Places[0].Name)
	require.Equal(t, 1, rankings[1].Places[0].Rank)
}
