package main

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hiploader/hiploader/host/report"
)

type result struct {
	device    string
	rate      float64 // checks a second, from the command's start to its exit
	processes int     // that gave a verdict
	peakKiB   int     // resident in the host process
}

func (s suite) run(plugin string, checks int, flags ...string) (result, error) {
	words := slices.Concat([]string{*loader, "run", "--json", "--plugin", plugin}, flags, flag.Args())
	if s.cores > 0 {
		words = append([]string{"taskset", "--cpu-list", fmt.Sprintf("0-%d", s.cores-1)}, words...)
	}
	var printed bytes.Buffer
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Stdout, cmd.Stderr = &printed, os.Stderr
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return result{}, err
	}
	peak := make(chan int, 1)
	go func() { peak <- watchPeak(cmd.Process.Pid) }()
	_ = cmd.Wait() // the report says more than the exit code
	out := result{device: "none", rate: float64(checks) / time.Since(began).Seconds(), peakKiB: <-peak}

	r, err := report.Read(&printed)
	if err != nil {
		return out, err
	}
	if len(r.Steps) != checks {
		return out, fmt.Errorf("%d steps, want %d: %s", len(r.Steps), checks, r.Message)
	}
	pids := map[int]bool{}
	for _, step := range r.Steps {
		i, err := strconv.Atoi(step.Name)
		if err != nil || step.Status != s.verdict(i) {
			return out, fmt.Errorf("check %s: wrong verdict %s: %s", step.Name, step.Status, step.Message)
		}
		pids[step.PID] = true
	}
	if out.processes = len(pids); r.Device != nil {
		out.device = r.Device.Name
	}
	return out, nil
}

// watchPeak follows a process until it ends. The peak that wait reports would include its children's.
func watchPeak(pid int) (kib int) {
	for ; ; time.Sleep(20 * time.Millisecond) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		_, peak, alive := strings.Cut(string(status), "VmHWM:")
		if !alive {
			return kib
		}
		kib, _ = strconv.Atoi(strings.Fields(peak)[0])
	}
}
