package main

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/hiploader/hiploader/bench/internal/timing"
	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/host/report"
)

//go:embed baseline/program.cu
var programSource string

const smallLaunches = 10_000

// printProgram times a whole program, from loading to unloading. On NVIDIA, checks are put into each kernel at its first launch.
func printProgram(ctx context.Context) error {
	folder, err := os.MkdirTemp("", "hiploader-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	macros, count := fmt.Sprintf("#define SMALL_LAUNCHES %d\n#define EACH_KERNEL", smallLaunches), 0
	for _, w := range works {
		if w.kernel != tensorKernel {
			macros, count = macros+fmt.Sprintf(" LAUNCH(%s, %d, %d, %d)", w.kernel, w.blocks, w.threads, w.n), count+1
		}
	}
	path := filepath.Join(folder, "program.cu")
	if err := os.WriteFile(path, []byte(macros+"\n"+kernelSource+programSource), 0o600); err != nil {
		return err
	}
	fmt.Printf("\nA program that launches %d of the kernels once, and a small one %d times:", count, smallLaunches)
	for _, level := range []hip.Sanitize{hip.SanitizeOff, hip.SanitizeAuto} {
		step := host.RunCall(ctx, host.Config{Checked: true, Sanitize: level, CacheDir: folder}, host.Call{Path: path, Symbol: "main"})
		if step.Status != report.Pass {
			return fmt.Errorf("the program: %s: %s", step.Status, step.Message)
		}
		fmt.Printf("  %s %s", level, timing.Spell(time.Duration(step.Seconds*float64(time.Second))))
	}
	fmt.Println()
	return nil
}
