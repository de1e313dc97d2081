package engine

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/engine/launch"
)

func TestMain(m *testing.M) {
	host.Main()
	code := m.Run()
	host.Shutdown()
	os.Exit(code)
}

func kernelCheck(t *testing.T, file, kernel string, args ...string) Check {
	check := &launch.Check{File: filepath.Join("testdata", file), Kernel: kernel, Shape: hip.Over(1, 1)}
	for _, text := range args {
		arg, err := launch.ParseArg(text, "")
		require.NoError(t, err)
		check.Args = append(check.Args, arg)
	}
	return Check{Name: kernel, Work: Launch{check}}
}

func runChecks(t *testing.T, options Options, checks ...Check) *report.Report {
	plan, err := NewPlan(checks, nil, Shard{})
	require.NoError(t, err)
	options.Config.Checked, options.Config.CacheDir = true, t.TempDir()
	r := plan.Run(t.Context(), options)
	require.Len(t, r.Steps, len(checks), r.Message)
	return r
}

func onCPU(jobs int) Options { return Options{Config: host.Config{Backend: driver.CPU}, Jobs: jobs} }

// shareAsOnAGPU makes the CPU device stand in for a GPU.
func shareAsOnAGPU(t *testing.T) {
	before := shared
	shared = func(driver.Backend) bool { return true }
	t.Cleanup(func() { shared = before })
}

func processes(r *report.Report) int {
	pids := map[int]bool{}
	for _, s := range r.Steps {
		pids[s.PID] = true
	}
	return len(pids)
}

func TestEachVerdictAmongManyIsItsOwn(t *testing.T) {
	shareAsOnAGPU(t)
	var checks []Check
	var want []report.Status
	for i := range 60 {
		value, offset, status := fmt.Sprint(i), "0", report.Pass
		switch i % 20 {
		case 5:
			value, status = "-1", report.Fail
		case 10:
			offset, status = "1099511627776", report.Faulted
		case 15:
			value, status = "0.5", report.Error
		}
		checks, want = append(checks, kernelCheck(t, "store.hip", "store", fmt.Sprintf("i32:1,want=%d", i), value, offset)), append(want, status)
	}
	expected := checks[10]
	expected.Fault = runChecks(t, Options{}, expected).Steps[0].Fault.Kind // back ends differ
	r := runChecks(t, Options{Jobs: 3}, append(checks, expected)...)
	for i, status := range append(want, report.Pass) {
		assert.Equal(t, status, r.Steps[i].Status, "check %d: %s", i, r.Steps[i].Message)
	}
	assert.Less(t, processes(r), 25, "passing checks share processes")
}

func TestAFailureInAUsedProcessIsTriedInAFreshOne(t *testing.T) {
	shareAsOnAGPU(t)
	spoil, victim := kernelCheck(t, "process.hip", "spoil"), kernelCheck(t, "process.hip", "spoilt", "i32:1,want=0")
	r := runChecks(t, onCPU(1), spoil, spoil, victim)
	assert.Equal(t, report.Pass, r.Status)
	assert.Equal(t, r.Steps[0].PID, r.Steps[1].PID)
	assert.NotEqual(t, r.Steps[1].PID, r.Steps[2].PID)
}

func TestOnTheCPUNoKernelPassesThanksToAnother(t *testing.T) {
	r := runChecks(t, onCPU(1), kernelCheck(t, "process.hip", "spoil"), kernelCheck(t, "process.hip", "spoilt", "i32:1,want=1"))
	assert.Equal(t, report.Pass, r.Steps[0].Status, r.Steps[0].Message)
	assert.Equal(t, report.Fail, r.Steps[1].Status, r.Steps[1].Message)
}

func TestATimedKernelRunsAlone(t *testing.T) {
	timed := kernelCheck(t, "process.hip", "nap")
	timed.Work.(Launch).Repeat = 1
	other := kernelCheck(t, "process.hip", "nap")
	r := runChecks(t, onCPU(4), other, other, timed, other, other)
	require.Equal(t, report.Pass, r.Status, r.Steps)

	var spans [][2]int64
	for _, s := range r.Steps {
		var span [2]int64
		_, err := fmt.Sscan(s.Output, &span[0], &span[1])
		require.NoError(t, err, s.Output)
		spans = append(spans, span)
	}
	own := spans[2]
	for _, span := range slices.Delete(spans, 2, 3) {
		assert.True(t, span[1] <= own[0] || own[1] <= span[0], "%v overlaps %v", span, own)
	}
}

func TestAKernelThatTimesOutInCompanyIsTriedAlone(t *testing.T) {

	options, dir := onCPU(2), t.TempDir()
	options.Config.AllowWrite, options.Config.Timeout = []string{dir}, time.Second
	options.CompilerOptions = []string{fmt.Sprintf("-DFOLDER=%q", dir)}
	r := runChecks(t, options, kernelCheck(t, "process.hip", "contend"), kernelCheck(t, "process.hip", "contend"))
	assert.Equal(t, report.Pass, r.Status, r.Steps)
}

func TestEachCheckGetsItsOwnSettings(t *testing.T) {
	narrow, wide := kernelCheck(t, "store.hip", "warp", "i32:1,want=32"), kernelCheck(t, "store.hip", "warp", "i32:1,want=64")
	wide.WarpSize = 64
	unset, set := kernelCheck(t, "process.hip", "spoilt", "i32:1,want=0"), kernelCheck(t, "process.hip", "spoilt", "i32:1,want=1")
	set.Env = []string{"SPOILT=1"}
	r := runChecks(t, onCPU(0), narrow, wide, set, unset)
	assert.Equal(t, report.Pass, r.Status, r.Steps)
}

func TestCodeIsBuiltAgainForADeviceOfAnotherKind(t *testing.T) {
	checks := []Check{kernelCheck(t, "store.hip", "warp", "i32:1,want=64")}
	plan, err := NewPlan(checks, nil, Shard{})
	require.NoError(t, err)
	var stations []*station
	for _, warpSize := range []int{32, 64} {
		config := host.Config{Backend: driver.CPU, WarpSize: warpSize, CacheDir: t.TempDir(), Logger: hclog.NewNullLogger()}
		s := openStations(t.Context(), batches(checks, config)[0], Options{})[0]
		defer s.pool.close()
		stations = append(stations, s)
	}
	assert.True(t, slices.Equal(stations, seats(stations, 0, 2)), "two checks go to two devices")

	r := &run{plan: plan, record: newRecord(plan, Options{}, func() {})}
	r.execute(t.Context(), r.prepare(t.Context(), 0, stations[0]), stations[1])
	assert.Equal(t, report.Pass, r.record.finish(false).Steps[0].Status)
}

func TestAnInterruptedRunIsNoPass(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	check := kernelCheck(t, "process.hip", "nap")
	plan, err := NewPlan([]Check{check, check, check}, nil, Shard{})
	require.NoError(t, err)
	options := onCPU(1)
	options.Config.CacheDir, options.OnCheck = t.TempDir(), interrupt
	r := plan.Run(ctx, options)
	assert.Equal(t, []int{130, 1, 2}, []int{r.ExitCode(), len(r.Steps), r.NotRun})
	assert.NotEqual(t, report.Pass, r.Status)
}

func TestKeptOutputIsBounded(t *testing.T) {
	plan, err := NewPlan(namedChecks(10_000), nil, Shard{})
	require.NoError(t, err)
	record, flood := newRecord(plan, Options{}, func() {}), strings.Repeat("x", 64<<10)
	for i := range 9_999 {
		record.step(i, report.Step{Status: report.Pass, Output: flood})
	}
	record.step(9_999, report.Step{Status: report.Fail, Output: flood})
	kept, steps := 0, record.finish(false).Steps
	for _, s := range steps {
		kept += len(s.Output)
	}
	assert.Less(t, kept, 16<<20)
	assert.Equal(t, flood, steps[9_999].Output, "passes do not crowd out a failure")
}
