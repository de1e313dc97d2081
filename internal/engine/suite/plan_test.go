package suite

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/internal/engine"
)

func namedChecks(n int) (checks []engine.Check) {
	for i := range n {
		checks = append(checks, engine.Check{Plugin: "p", Name: fmt.Sprint("check ", i), Code: engine.Call{}})
	}
	return checks
}

func names(p *Plan) (names []string) {
	for _, c := range p.Checks {
		names = append(names, c.Name)
	}
	return names
}

func TestShardsSplitTheSameWayInAnyOrder(t *testing.T) {
	checks, reversed := namedChecks(23), namedChecks(23)
	slices.Reverse(reversed)
	for _, count := range []int{1, 2, 5, 30} {
		var all []string
		for i := range count {
			a, errA := NewPlan(checks, nil, Shard{i, count})
			b, errB := NewPlan(reversed, nil, Shard{i, count})
			require.NoError(t, errors.Join(errA, errB))
			assert.ElementsMatch(t, names(a), names(b))
			assert.Equal(t, a.suite, b.suite)
			assert.InDelta(t, 23/count, len(a.Checks), 1)
			all = append(all, names(a)...)
		}
		assert.ElementsMatch(t, names(&Plan{Checks: checks}), all)
	}
}

func TestAChangedCheckMakesAnotherSuite(t *testing.T) {
	checks := namedChecks(3)
	before, _ := NewPlan(checks, nil, Shard{0, 3})
	checks[2].Definition = "other arguments"
	after, _ := NewPlan(checks, nil, Shard{0, 3})
	assert.NotEqual(t, before.suite.ID, after.suite.ID)
}

func TestFilter(t *testing.T) {
	p, err := NewPlan(namedChecks(12), regexp.MustCompile(`^check 1$|^p/check 2`), Shard{})
	require.NoError(t, err)
	assert.Equal(t, []string{"check 1", "check 2"}, names(p))

	_, err = NewPlan(namedChecks(12), regexp.MustCompile(`absent`), Shard{1, 2})
	assert.ErrorContains(t, err, "matches no check")
}

func TestParseShard(t *testing.T) {
	const array = "SLURM_ARRAY_TASK_"
	for _, c := range []struct {
		text, env string
		want      Shard
		err       string
	}{
		{text: "2/3", want: Shard{2, 3}},
		{text: "3/3", err: "from 0"},
		{text: "0/0", err: "from 0"},
		{text: "-1/2", err: "from 0"},
		{text: "2", err: "neither"},
		{text: "auto", err: "none of"},
		{text: "auto", env: "SLURM_PROCID=2 SLURM_NTASKS=4", want: Shard{2, 4}},
		{text: "auto", env: "SLURM_PROCID=1 SLURM_NTASKS=4 SLURM_STEP_NUM_TASKS=2 ENVIRONMENT=BATCH", want: Shard{1, 2}},
		{text: "auto", env: "SLURM_PROCID=0 SLURM_NTASKS=4 ENVIRONMENT=BATCH", want: Shard{0, 1}},
		{text: "auto", env: "@ID=3 @COUNT=4 SLURM_PROCID=0", want: Shard{3, 4}},
		{text: "auto", env: "@ID=4 @COUNT=4 @MIN=1 @MAX=4", want: Shard{3, 4}},
		{text: "auto", env: "@ID=5 @COUNT=3 @MIN=1 @MAX=5 @STEP=2", want: Shard{2, 3}},
		{text: "auto", env: "@ID=1 @COUNT=2 SLURM_PROCID=2 SLURM_STEP_NUM_TASKS=3", want: Shard{5, 6}},
		{text: "auto", env: "@ID=3 @COUNT=3 @MIN=1 @MAX=7", err: "gaps"},
		{text: "auto", env: "@ID=5 @COUNT=1 @MIN=5 @MAX=5 LOADER_SHARDS=8", want: Shard{5, 8}},
		{text: "auto", env: "JOB_COMPLETION_INDEX=1 LOADER_SHARDS=3", want: Shard{1, 3}},
		{text: "auto", env: "JOB_COMPLETION_INDEX=1", err: "set LOADER_SHARDS"},
		{text: "auto", env: "JOB_COMPLETION_INDEX=3 LOADER_SHARDS=3", err: "no shard 3/3"},
	} {
		env := map[string]string{}
		for pair := range strings.FieldsSeq(strings.ReplaceAll(c.env, "@", array)) {
			name, value, _ := strings.Cut(pair, "=")
			env[name] = value
		}
		got, err := ParseShard(c.text, func(name string) string { return env[name] })
		if c.err != "" {
			assert.ErrorContains(t, err, c.err, c)
		} else if assert.NoError(t, err, c) {
			assert.Equal(t, c.want, got, c)
		}
	}
}
