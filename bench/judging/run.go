package main

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"time"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host/report"
)

//go:embed pool.py
var poolSource []byte

// verdicts holds a status for each candidate's name.
type verdicts map[string]report.Status

// runner judges the candidates in dir, with these environment variables.
type runner func(dir string, env []string) (verdicts, error)

func poolCanRun() error {
	return exec.Command("python3", "-c", "import cupy; cupy.cuda.runtime.getDeviceCount()").Run()
}

// timeVerdicts gives a run empty caches, CUDA's own included.
func timeVerdicts(dir string, want verdicts, run runner) (time.Duration, error) {
	caches, err := os.MkdirTemp("", "caches")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(caches)
	env := os.Environ()
	for _, name := range []string{"LOADER_CACHE", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH"} {
		env = append(env, name+"="+caches+"/"+name)
	}
	began := time.Now()
	got, err := run(dir, env)
	took := time.Since(began)
	for name, status := range want {
		if err == nil && got[name] != status {
			err = fmt.Errorf("%s is %q, want %s", name, got[name], status)
		}
	}
	return took, err
}

func (s suite) runLoader(dir string, env []string) (verdicts, error) {
	cmd := exec.Command(*loader, append([]string{"run", "--json", "--plugin", dir}, flag.Args()...)...)
	cmd.Env, cmd.Stderr = env, os.Stderr
	printed, _ := cmd.Output() // the report says more than the exit code
	r, err := report.Read(bytes.NewReader(printed))
	if err != nil {
		return nil, err
	}
	got, unchecked := verdicts{}, 0
	for _, step := range r.Steps {
		if slices.ContainsFunc(step.Notes, func(note driver.Note) bool { return note.Kind == driver.NotChecked }) {
			unchecked++
		}
		got[step.Name] = step.Status
	}
	log.Printf("%s: %d were not checked in full", s.name, unchecked)
	return got, nil
}

func (s suite) runPool(workers string) runner {
	return func(dir string, env []string) (got verdicts, err error) {
		cmd := exec.Command("python3", "pool.py", workers, strconv.Itoa(s.repeat), strconv.FormatBool(s.functions))
		cmd.Dir, cmd.Env, cmd.Stderr = dir, env, os.Stderr
		printed, err := cmd.Output()
		if err != nil {
			return nil, err
		}
		return got, json.Unmarshal(printed, &got)
	}
}
