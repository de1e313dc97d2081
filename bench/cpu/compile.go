package main

import (
	"context"
	"fmt"
	"time"

	"github.com/hiploader/hiploader/bench/internal/timing"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile"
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
}`

// timeCompiles builds with checks and no cache: in a new compiler process each time, and in one that is kept.
func timeCompiles(ctx context.Context, target driver.Target) error {
	const runs = 9
	warm := &compile.Workers{}
	defer warm.Close()
	for _, each := range []struct {
		title   string
		compile func(compile.Toolchain) (compile.Result, error)
	}{
		{"a small kernel", func(t compile.Toolchain) (compile.Result, error) {
			return t.Program(ctx, target, driver.Program{Source: smallKernel})
		}},
		{"a one-file program", func(t compile.Toolchain) (compile.Result, error) {
			return t.Library(ctx, target, driver.Library{Files: []driver.SourceFile{{Path: "scale.hip", Text: oneFileProgram}}})
		}},
	} {
		var times [2]time.Duration
		for i, workers := range []*compile.Workers{nil, warm} {
			var err error
			if times[i], err = timing.Repeat(runs, func() error {
				_, err := each.compile(compile.Toolchain{Checked: true, Workers: workers})
				return err
			}); err != nil {
				return err
			}
		}
		fmt.Printf("compile %s: %s in a new process, %s in a warm one\n", each.title, timing.Spell(times[0]), timing.Spell(times[1]))
	}
	return nil
}
