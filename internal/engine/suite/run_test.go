package suite

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/engine"
	"github.com/hiploader/hiploader/internal/engine/launch"
)

func TestAnInterruptedRunIsNoPass(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	check := engine.Check{Code: engine.Launch{Spec: launch.Spec{File: "../testdata/process.hip", Kernel: "nap", Shape: hip.Over(1, 1)}}}
	plan, err := NewPlan([]engine.Check{check, check, check}, nil, Shard{})
	require.NoError(t, err)
	r := plan.Run(ctx, Options{Options: engine.Options{Config: engine.Config{Backend: hip.CPU, CacheDir: t.TempDir()}, Jobs: 1}, OnCheck: interrupt})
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
