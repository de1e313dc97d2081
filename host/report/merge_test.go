package report_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/host/report"
)

func shard(index, count int, statuses ...report.Status) report.Part {
	r := report.New()
	r.Suite = &report.Suite{ID: "suite", Checks: 3, Shard: index, Shards: count, Steps: new(len(statuses))}
	for i, status := range statuses {
		r.Add(report.Step{Name: fmt.Sprintf("%d.%d", index, i), Status: status})
	}
	return report.Part{Name: fmt.Sprintf("%d.json", index), Report: r}
}

func TestMerge(t *testing.T) {
	merged, err := report.Merge([]report.Part{shard(2, 3), shard(1, 3, report.Fail), shard(0, 3, report.Pass, report.Pass)})
	require.NoError(t, err)
	assert.Equal(t, report.Fail, merged.Status)
	require.Len(t, merged.Steps, 3)
	assert.Equal(t, "1.0", merged.Steps[2].Name)
	assert.Equal(t, &report.Suite{ID: "suite", Checks: 3, Shards: 1, Steps: new(3)}, merged.Suite)

	merged, err = report.Merge([]report.Part{shard(0, 2), shard(1, 2)})
	require.NoError(t, err)
	assert.Equal(t, report.Error, merged.Status, "no checks at all is no pass")
}

func TestAShardWithStepsMissingIsNoPass(t *testing.T) {
	for name, damage := range map[string]func(*report.Report){
		"a step is cut out":            func(r *report.Report) { r.Steps = r.Steps[:1] },
		"the same, with no step count": func(r *report.Report) { r.Steps, r.Suite.Steps = r.Steps[:1], nil },
		"a check was never run":        func(r *report.Report) { r.NotRun = 1 },
	} {
		first := shard(0, 2, report.Pass, report.Pass)
		damage(first.Report)
		merged, err := report.Merge([]report.Part{first, shard(1, 2, report.Pass)})
		require.NoError(t, err)
		assert.Equal(t, report.Error, merged.Status, name)
		assert.Contains(t, merged.Message, "0.json: steps of shard 0/2 are missing", name)
	}
}

func TestMergeRefuses(t *testing.T) {
	foreign, interrupted, unstarted := shard(1, 2), shard(1, 2), shard(1, 2)
	foreign.Suite.ID = "other"
	interrupted.Interrupted = true
	unstarted.Suite, unstarted.Message = nil, "unknown flag"
	for want, parts := range map[string][]report.Part{
		"missing shard 0,2-999999999 of":      {shard(1, 1_000_000_000)},
		"shard 0 is doubled":                  {shard(0, 2), shard(1, 2), shard(0, 2)},
		"1.json is from another suite":        {shard(0, 2), foreign},
		"1.json is one of 3 shards":           {shard(0, 2), shard(1, 3)},
		"shard 1/2 was interrupted":           {shard(0, 2), interrupted},
		"1.json holds no shard: unknown flag": {unstarted, shard(0, 2)},
		"2.json claims to be shard 2/2":       {shard(0, 2), shard(2, 2)},
	} {
		_, err := report.Merge(parts)
		assert.ErrorContains(t, err, want)
	}
}

func TestReadRefuses(t *testing.T) {
	const good = `{"schema": 1, "status": "pass", "steps": []}`
	for text, want := range map[string]string{
		"":                                "may have been killed",
		good[:20]:                         "may have been killed",
		good + good:                       "more follows",
		"PASS":                            "not a report",
		`{"name": "a", "status": "pass"}`: "not a report",
		`{"schema": 2, "status": "pass"}`: "newer loader",
		`{"schema": 1, "status": "pass", "steps": [{"status": "fine"}]}`: "not a report",
	} {
		_, err := report.Read(strings.NewReader(text))
		assert.ErrorContains(t, err, want, text)
	}
}
