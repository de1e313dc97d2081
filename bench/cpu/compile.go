package main

import (
	"context"
	"fmt"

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

// timeCompiles uses no cache.
func timeCompiles(ctx context.Context, target driver.Target) error {
	const runs = 5
	kernel, err := timing.Repeat(runs, func() error {
		_, err := compile.Toolchain{}.Program(ctx, target, driver.Program{Source: smallKernel})
		return err
	})
	if err != nil {
		return err
	}
	fmt.Printf("cold compile of a small kernel: %.0f ms\n", milliseconds(kernel))
	program, err := timing.Repeat(runs, func() error {
		_, err := compile.Toolchain{}.Library(ctx, target, driver.Library{Files: []driver.SourceFile{{Path: "scale.hip", Text: oneFileProgram}}})
		return err
	})
	if err != nil {
		return err
	}
	fmt.Printf("cold compile of a one-file program: %.0f ms\n", milliseconds(program))
	return nil
}
