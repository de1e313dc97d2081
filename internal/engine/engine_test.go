package engine

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/engine/argument"
	"github.com/hiploader/hiploader/internal/engine/launch"
	"github.com/hiploader/hiploader/internal/process/supervise"
	"github.com/hiploader/hiploader/shared"
)

func TestMain(m *testing.M) {
	if shared.StartedAsPlugin() {
		shared.Serve()
	}
	MainCalled = true
	defer supervise.Shutdown()
	m.Run()
}

func kernelCheck(t *testing.T, file, kernel string, args ...string) Check {
	parsed, err := argument.Parse(args, "")
	require.NoError(t, err)
	spec := launch.Spec{File: filepath.Join("testdata", file), Kernel: kernel, Shape: hip.Over(1, 1)}
	return Check{Name: kernel, Code: Launch{spec}, Args: argument.List{Args: parsed}}
}

// submit returns the steps of checks that give one each, once they have all ended.
func submit(t *testing.T, e *Engine, checks ...Check) *report.Report {
	steps := make([]report.Step, len(checks))
	var pending sync.WaitGroup
	for i := range checks {
		pending.Add(1)
		e.Submit(t.Context(), &checks[i], func(s report.Step) { steps[i] = s }, pending.Done)
	}
	pending.Wait()
	r := report.New()
	for _, s := range steps {
		r.Add(s)
	}
	return r
}

func newEngine(t *testing.T, options Options) *Engine {
	options.Checked, options.CacheDir = true, t.TempDir()
	e := New(options)
	t.Cleanup(e.Close)
	return e
}

func runChecks(t *testing.T, options Options, checks ...Check) *report.Report {
	return submit(t, newEngine(t, options), checks...)
}

func onCPU(jobs int) Options { return Options{Config: Config{Backend: driver.CPU}, Jobs: jobs} }

// shareAsOnAGPU makes the CPU device stand in for a GPU.
func shareAsOnAGPU(t *testing.T) {
	before := sharesProcesses
	sharesProcesses = func(driver.Backend) bool { return true }
	t.Cleanup(func() { sharesProcesses = before })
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
	expected.Expect.Fault = runChecks(t, Options{}, expected).Steps[0].Fault.Kind // back ends differ
	r := runChecks(t, Options{Jobs: 3}, append(checks, expected)...)
	for i, status := range append(want, report.Pass) {
		assert.Equal(t, status, r.Steps[i].Status, "check %d: %s", i, r.Steps[i].Message)
	}
	assert.Less(t, processes(r), 25, "passing checks share processes")
}

func TestAFailureThatAnotherCheckCausedDoesNotCount(t *testing.T) {
	shareAsOnAGPU(t)
	spoil, victim := kernelCheck(t, "process.hip", "spoil"), kernelCheck(t, "process.hip", "spoilt", "i32:1,want=0")
	r := runChecks(t, onCPU(1), spoil, spoil, victim)
	assert.Equal(t, report.Pass, r.Status)
	assert.Equal(t, r.Steps[0].PID, r.Steps[1].PID)
	assert.NotEqual(t, r.Steps[1].PID, r.Steps[2].PID)
}

func TestAKernelThatIsWrongHalfTheTimeNeverGetsASecondChance(t *testing.T) {
	shareAsOnAGPU(t)
	fine := kernelCheck(t, "process.hip", "spoilt", "i32:1,want=0")
	// The kernel counts its launches in a file, and goes wrong at those that its mask names.
	for name, mask := range map[string]string{"once": "0x1", "every other": "0x5555555555555555", "once, and in the replay": "0x200001"} {
		options, dir := onCPU(1), t.TempDir()
		options.AllowWrite, options.CompilerOptions = []string{dir}, []string{fmt.Sprintf("-DFOLDER=%q", dir)}
		options.Sanitize = driver.SanitizeOff // so that each launch is one that is judged
		r := runChecks(t, options, fine, kernelCheck(t, "process.hip", "flaky", "i32:1,want=0", mask))
		assert.Equal(t, r.Steps[0].PID, r.Steps[1].PID, name)
		assert.Equal(t, report.Fail, r.Steps[1].Status, "%s: %s", name, r.Steps[1].Message)
	}
}

func TestOnTheCPUNoKernelPassesThanksToAnother(t *testing.T) {
	r := runChecks(t, onCPU(1), kernelCheck(t, "process.hip", "spoil"), kernelCheck(t, "process.hip", "spoilt", "i32:1,want=1"))
	assert.Equal(t, report.Pass, r.Steps[0].Status, r.Steps[0].Message)
	assert.Equal(t, report.Fail, r.Steps[1].Status, r.Steps[1].Message)
}

func TestATimedKernelRunsAlone(t *testing.T) {
	timed := kernelCheck(t, "process.hip", "nap")
	timed.Timing.Repeat = 1
	other := kernelCheck(t, "process.hip", "nap")
	r := runChecks(t, onCPU(4), other, other, timed, other, other)
	require.Equal(t, report.Pass, r.Status, r.Steps)

	var spans [][2]int64
	for _, s := range r.Steps {
		var span [2]int64
		lines := strings.Split(strings.TrimSpace(s.Output), "\n")
		_, err := fmt.Sscan(lines[len(lines)-1], &span[0], &span[1])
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
	options.AllowWrite, options.Timeout = []string{dir}, time.Second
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

func TestAProcessStaysWarmForALaterCheck(t *testing.T) {
	shareAsOnAGPU(t)
	e, check := newEngine(t, Options{Jobs: 1}), kernelCheck(t, "store.hip", "store", "i32:1,want=7", "7", "0")
	first, second := submit(t, e, check).Steps[0], submit(t, e, check).Steps[0]
	assert.Equal(t, []report.Status{report.Pass, report.Pass}, []report.Status{first.Status, second.Status}, first.Message)
	assert.Equal(t, first.PID, second.PID)
}

func TestChecksOfManySettingsShareTheLimitOnProcesses(t *testing.T) {
	shareAsOnAGPU(t)
	var checks []Check
	for i := range 12 {
		checks = append(checks, kernelCheck(t, "process.hip", "spoilt", "i32:1,want=1"))
		checks[i].Env = []string{fmt.Sprint("SPOILT=", i)}
	}
	checks[5].MemoryLimit = 1 // so that its process cannot start, or dies at once
	e := newEngine(t, onCPU(2))
	for i, step := range submit(t, e, checks...).Steps {
		assert.True(t, i == 5 || step.Status == report.Pass, "check %d: %s", i, step.Message)
	}
	pool := e.backends[driver.CPU].first.pool
	pool.update(func() { assert.LessOrEqual(t, pool.live, 2+maxExiting) })
}

func TestOneJobKeepsTheOrderAcrossBackEnds(t *testing.T) {
	slow, quick := kernelCheck(t, "process.hip", "nap"), Check{Name: "other", Backend: driver.AMD, Code: Broken{Err: errors.New("unreadable")}}
	e := newEngine(t, onCPU(1))
	var order []string
	for _, check := range []*Check{&slow, &slow, &quick} {
		e.Submit(t.Context(), check, func(s report.Step) { order = append(order, s.Name) }, func() {})
	}
	e.pending.Wait()
	assert.Equal(t, []string{"nap", "nap", "other"}, order)
}

func TestCodeIsBuiltAgainForADeviceOfAnotherKind(t *testing.T) {
	e, check := newEngine(t, onCPU(1)), kernelCheck(t, "store.hip", "warp", "i32:1,want=64")
	var step report.Step
	run := &task{Check: &check, ctx: t.Context(), engine: e, config: e.options.Config, onStep: func(s report.Step) { step = s }, onDone: func() {}, ended: make(chan struct{})}
	queue := e.queueFor(run.config)
	run.prepare(queue.first)
	run.config.WarpSize = 64 // the CPU device stands in for a second GPU
	e.pending.Add(1)
	run.execute(e.addDevice(queue, driver.CPU, 0))
	assert.Equal(t, report.Pass, step.Status, step.Message)
}
