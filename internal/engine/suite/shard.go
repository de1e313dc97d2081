package suite

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Shard is one of Count parts of a suite, counted from 0. The zero Shard is the whole.
type Shard struct{ Index, Count int }

// ParseShard reads "I/N", or "auto", which asks getenv what a scheduler has set.
func ParseShard(text string, getenv func(string) string) (Shard, error) {
	if text == "auto" {
		return scheduledShard(&environment{get: getenv})
	}
	index, count, _ := strings.Cut(text, "/")
	i, indexErr := strconv.Atoi(index)
	n, countErr := strconv.Atoi(count)
	if indexErr != nil || countErr != nil {
		return Shard{}, fmt.Errorf("the shard %q is neither I/N, such as 0/4, nor auto", text)
	}
	return Shard{i, n}, Shard{i, n}.validate()
}

func (s Shard) validate() error {
	if s.Index < 0 || s.Index >= s.Count {
		return fmt.Errorf("there is no shard %d/%d: shards count from 0 to N-1", s.Index, s.Count)
	}
	return nil
}

// shardsVariable gives the size of a job whose scheduler does not: Kubernetes
// never does, and Slurm does not when only some of an array is submitted again.
const shardsVariable = "LOADER_SHARDS"

func scheduledShard(env *environment) (Shard, error) {
	job, inJob := jobShard(env)
	task, inTask := taskShard(env)
	switch {
	case env.err != nil:
		return Shard{}, env.err
	case !inJob && !inTask:
		return Shard{}, errors.New("cannot tell the shard: none of SLURM_ARRAY_TASK_ID, SLURM_PROCID and JOB_COMPLETION_INDEX is set")
	}
	both := Shard{job.Index*task.Count + task.Index, job.Count * task.Count}
	return both, errors.Join(job.validate(), task.validate())
}

// jobShard is the place in a Slurm array or an indexed Kubernetes job.
func jobShard(env *environment) (Shard, bool) {
	const arrayID, completion = "SLURM_ARRAY_TASK_ID", "JOB_COMPLETION_INDEX"
	switch {
	case env.has(arrayID) && env.has(shardsVariable):
		return Shard{env.number(arrayID), env.number(shardsVariable)}, true
	case env.has(arrayID):
		count := env.number("SLURM_ARRAY_TASK_COUNT")
		first, step := env.numberOr("SLURM_ARRAY_TASK_MIN", 0), max(1, env.numberOr("SLURM_ARRAY_TASK_STEP", 1))
		if last := first + (count-1)*step; env.numberOr("SLURM_ARRAY_TASK_MAX", last) != last {
			env.fail(fmt.Errorf("the array's task numbers have gaps; set %s to the number of shards, and each task runs the shard of its own number", shardsVariable))
		}
		return Shard{(env.number(arrayID) - first) / step, count}, true
	case env.has(completion):
		return Shard{env.number(completion), env.number(shardsVariable)}, true
	}
	return Shard{0, 1}, false
}

// taskShard is the place among the tasks that srun started.
func taskShard(env *environment) (Shard, bool) {
	switch {
	case !env.has("SLURM_PROCID"):
		return Shard{0, 1}, false
	case env.has("SLURM_STEP_NUM_TASKS"):
		return Shard{env.number("SLURM_PROCID"), env.number("SLURM_STEP_NUM_TASKS")}, true
	case env.get("ENVIRONMENT") == "BATCH":
		// A batch script runs once, however many tasks its job asked for.
		return Shard{0, 1}, true
	}
	return Shard{env.number("SLURM_PROCID"), env.numberOr("SLURM_NTASKS", 1)}, true
}

// environment reads numbers, and remembers the first that was missing or bad.
type environment struct {
	get func(string) string
	err error
}

func (e *environment) has(name string) bool { return e.get(name) != "" }

func (e *environment) number(name string) int {
	n, err := strconv.ParseUint(e.get(name), 10, 31)
	if err != nil {
		e.fail(fmt.Errorf("set %s to a whole number (it is %q)", name, e.get(name)))
	}
	return int(n)
}

func (e *environment) numberOr(name string, otherwise int) int {
	if !e.has(name) {
		return otherwise
	}
	return e.number(name)
}

func (e *environment) fail(err error) {
	if e.err == nil {
		e.err = fmt.Errorf("cannot tell the shard: %w", err)
	}
}
