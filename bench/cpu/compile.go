package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/hiploader/hiploader/bench/internal/timing"
	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/compile/cpu"
)

const smallKernel = `
__global__ void scale(float* x, float factor, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] *= factor;
}`

const oneFileProgram = `
#include <hip/hip_runtime.h>
#include <iostream>
#include <vector>
` + smallKernel + `
int main() {
  std::vector<float> values(1000, 1);
  float* x;
  hipMalloc(&x, 4000);
  hipMemcpy(x, values.data(), 4000, hipMemcpyHostToDevice);
  scale<<<4, 256>>>(x, 2, 1000);
  hipMemcpy(values.data(), x, 4000, hipMemcpyDeviceToHost);
  std::cout << values[0] << std::endl;
  return values[999] != 2;
}`

// The baselines do the same in plain C++, with none of HIP's headers.
const (
	plainLoop    = "void scale(float* x, float factor, int n) { for (int i = 0; i < n; ++i) x[i] *= factor; }\n"
	plainKernel  = plainLoop + "int main() { float x = 1; scale(&x, 2, 1); return x != 2; }"
	plainProgram = "#include <iostream>\n#include <vector>\n" + plainLoop + `
int main() {
  std::vector<float> values(1000, 1);
  scale(values.data(), 2, 1000);
  std::cout << values[0] << std::endl;
  return values[999] != 2;
}`
)

// source is one row of the table.
type source struct {
	title, plain string
	compile      func(compile.Toolchain) (compile.Result, error)
	verify       func(image []byte) error
}

// timeCompiles uses no cache. The columns take turns, and all that they build is run.
func timeCompiles(ctx context.Context, dev *hip.Device) error {
	const runs = 11 // the median passes over the first two, in which a compiler warms up
	folder, err := os.MkdirTemp("", "compile")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	workers, target := &compile.Workers{}, dev.Info().Target
	defer workers.Close()
	toolchains := []compile.Toolchain{{}, {Checked: true}, {Checked: true, Workers: workers}}

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "compile\tplain C++, -O2\tnew process, no checks\tnew process\twarm process\t")
	for _, s := range []source{
		{"a small kernel", plainKernel, func(t compile.Toolchain) (compile.Result, error) {
			return t.Program(ctx, target, driver.Program{Source: smallKernel})
		}, func(image []byte) error { return verifyKernel(ctx, dev, image) }},
		{"a one-file program", plainProgram, func(t compile.Toolchain) (compile.Result, error) {
			return t.Library(ctx, target, driver.Library{Files: []driver.SourceFile{{Path: "scale.hip", Text: oneFileProgram}}})
		}, func(image []byte) error { return verifyProgram(ctx, folder, image) }},
	} {
		times := make([][]time.Duration, 1+len(toolchains))
		for range runs {
			took, err := timePlain(ctx, folder, s.plain)
			times[0] = append(times[0], took)
			for i := 0; i < len(toolchains) && err == nil; i++ {
				took, err = s.time(toolchains[i])
				times[1+i] = append(times[1+i], took)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", s.title, err)
			}
		}
		fmt.Fprint(table, s.title, "\t")
		for _, column := range times {
			fmt.Fprint(table, timing.Spell(timing.Median(column)), "\t")
		}
		fmt.Fprintln(table)
	}
	return table.Flush()
}

func (s source) time(t compile.Toolchain) (time.Duration, error) {
	start := time.Now()
	result, err := s.compile(t)
	if err != nil {
		return 0, err
	}
	return time.Since(start), s.verify(result.Image)
}

func timePlain(ctx context.Context, folder, text string) (time.Duration, error) {
	compiler, err := cpu.Find()
	if err != nil {
		return 0, err
	}
	path := filepath.Join(folder, "plain")
	build := exec.CommandContext(ctx, compiler, "-O2", "-xc++", "-", "-o", path)
	build.Stdin, build.Stderr = strings.NewReader(text), os.Stderr
	took, err := timing.Repeat(1, build.Run)
	if err != nil {
		return 0, err
	}
	return took, exec.CommandContext(ctx, path).Run()
}

func verifyKernel(ctx context.Context, dev *hip.Device, image []byte) error {
	module, err := dev.LoadBytes(ctx, image)
	if err != nil {
		return err
	}
	kernel, err := module.Kernel("scale")
	if err != nil {
		return err
	}
	x, err := hip.Upload(ctx, dev, []float32{1, 2, 3})
	if err != nil {
		return err
	}
	if err := kernel.Launch(hip.Shape{Grid: dim(2, 1), Block: dim(2, 1)}, x, float32(2), int32(3)); err != nil {
		return err
	}
	got, err := x.Download(ctx)
	if err == nil && !slices.Equal(got, []float32{2, 4, 6}) {
		err = fmt.Errorf("it gave %v", got)
	}
	return errors.Join(err, module.Unload(ctx))
}

func verifyProgram(ctx context.Context, folder string, image []byte) error {
	path := filepath.Join(folder, "program.so")
	if err := os.WriteFile(path, image, 0o600); err != nil {
		return err
	}
	if step := host.RunCall(ctx, host.Config{Backend: driver.CPU}, host.Call{Path: path, Symbol: "main"}); step.Status != report.Pass {
		return errors.New(step.Message)
	}
	return nil
}
