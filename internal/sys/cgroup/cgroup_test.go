package cgroup

import (
	"math"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
)

func TestTheTightestLimitAboveAProcessCounts(t *testing.T) {
	const v2, v1 = "sys/fs/cgroup/", "sys/fs/cgroup/memory/"
	for name, c := range map[string]struct {
		files       map[string]string
		room, kills int64
	}{
		"systemd or Slurm": {map[string]string{
			"proc/self/cgroup":            "0::/job/step\n",
			v2 + "job/step/memory.max":    "max\n",
			v2 + "job/step/memory.events": "oom 5\noom_kill 2\noom_group_kill 0\n",
			v2 + "job/memory.max":         "1000\n",
			v2 + "job/memory.stat":        "anon 100\nfile 700\nshmem 50\ninactive_anon 9\n",
			v2 + "memory.max":             "5000\n",
		}, 850, 2},
		"version 1 beside version 2": {map[string]string{
			"proc/self/cgroup":                     "0::/other\n5:cpu,memory:/slurm/job\n1:name=systemd:/\n",
			v1 + "slurm/job/memory.limit_in_bytes": "2000\n",
			v1 + "slurm/job/memory.stat":           "rss 1\ntotal_rss 300\ntotal_rss_huge 200\n",
			v1 + "slurm/job/memory.oom_control":    "oom_kill_disable 0\nunder_oom 0\noom_kill 1\n",
			v1 + "memory.limit_in_bytes":           "9223372036854771712\n",
		}, 1700, 1},
		"a container that mounts only its own cgroup": {map[string]string{
			"proc/self/cgroup": "4:memory:/docker/abc\n", v1 + "memory.limit_in_bytes": "3000\n",
		}, 3000, 0},
		"a limit above what the container mounts": {map[string]string{
			"proc/self/cgroup":           "4:memory:/task/container\n",
			v1 + "memory.limit_in_bytes": "9223372036854771712\n",
			v1 + "memory.stat":           "hierarchical_memory_limit 4000\ntotal_cache 3000\ntotal_rss 500\n",
		}, 3500, 0},
		"a cgroup namespace that throttles before it kills": {map[string]string{
			"proc/self/cgroup": "0::/\n", v2 + "memory.max": "max\n", v2 + "memory.high": "900\n", v2 + "memory.stat": "anon 100\n",
		}, 800, 0},
		"none": {nil, math.MaxInt64, 0},
	} {
		root := fstest.MapFS{}
		for path, text := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		memory := OwnMemory(root)
		assert.Equal(t, []int64{c.room, c.kills}, []int64{memory.Room(), memory.Kills()}, name)
	}
}
