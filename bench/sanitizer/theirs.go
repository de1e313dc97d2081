package main

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hiploader/hiploader/internal/sys/toolkit"
)

//go:embed baseline/launcher.cc
var launcherSource string

// measureSanitizer runs the unchanged cubin under two of compute-sanitizer's tools.
func measureSanitizer(ctx context.Context, cubin []byte, rows []row) error {
	cuda, err := toolkit.CUDA()
	if err != nil {
		return err
	}
	nvcc, err := cuda.Compiler()
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp("", "hiploader-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	launcher := filepath.Join(folder, "launcher")
	if err := cmp.Or(os.WriteFile(launcher+".cc", []byte(launcherSource), 0o600), os.WriteFile(launcher+".cubin", cubin, 0o600)); err != nil {
		return err
	}
	if _, err := output(ctx, nvcc, "-O2", "-cudart", "none", launcher+".cc", "-o", launcher, "-lcuda"); err != nil {
		return err
	}
	under := func(tool string, runs int, column func(*row) *time.Duration) error {
		args := []string{"--tool", tool, "--error-exitcode", "1", launcher, launcher + ".cubin", strconv.Itoa(elements), strconv.Itoa(runs)}
		for _, w := range works {
			args = append(args, w.kernel, strconv.Itoa(w.blocks), strconv.Itoa(w.threads), strconv.Itoa(w.n))
		}
		printed, err := output(ctx, filepath.Join(filepath.Dir(nvcc), "compute-sanitizer"), args...)
		for line := range strings.Lines(printed) {
			var kernel string
			var least time.Duration
			if _, err := fmt.Sscanf(line, "time %s %d", &kernel, &least); err == nil {
				*column(&rows[slices.IndexFunc(works, func(w work) bool { return w.kernel == kernel })]) = least
			}
		}
		return err
	}
	return cmp.Or(
		under("memcheck", 5, func(r *row) *time.Duration { return &r.memcheck }),
		under("racecheck", 1, func(r *row) *time.Duration { return &r.racecheck }))
}

func output(ctx context.Context, program string, args ...string) (string, error) {
	printed, err := exec.CommandContext(ctx, program, args...).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", filepath.Base(program), err, printed)
	}
	return string(printed), err
}
