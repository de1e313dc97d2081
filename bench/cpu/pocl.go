package main

import (
	"bytes"
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"

	"github.com/hiploader/hiploader/internal/compile/cpu"
)

//go:embed baseline/pocl.cpp
var poclSource string

var openCL = strings.NewReplacer(
	"__global__", "kernel", "const float*", "global const float*", "float*", "global float*", "size_t", "ulong",
	"__shared__", "local", "__syncthreads()", "barrier(CLK_LOCAL_MEM_FENCE)", "atomicAdd", "atomic_add", "rsqrtf", "rsqrt",
	"threadIdx", "get_local_id", "blockIdx", "get_group_id", "blockDim", "get_local_size", "gridDim", "get_num_groups",
	".x", "(0)", ".y", "(1)",
)

// onPoCL measures all workloads in a program of its own.
func onPoCL(ctx context.Context) ([]measurement, error) {
	compiler, err := cpu.Find()
	if err != nil {
		return nil, err
	}
	folder, err := os.MkdirTemp("", "pocl")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	program := filepath.Join(folder, "pocl")
	build := exec.CommandContext(ctx, compiler, "-O2", "-x", "c++", "-", "-o", program, "-lOpenCL")
	build.Stdin = strings.NewReader(poclSource)
	if log, err := build.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("%w: %s", err, log)
	}

	var requests bytes.Buffer
	for _, w := range workloads {
		fmt.Fprintln(&requests, w.kernel, w.buffers, w.grid.X, w.grid.Y, w.block.X, w.block.Y, w.n, reflect.TypeOf(w.n).Size())
	}
	cmd := exec.CommandContext(ctx, program, openCL.Replace(kernels), strconv.Itoa(elements), strconv.Itoa(*runs))
	cmd.Stdin, cmd.Stderr = &requests, os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return nil, err
	}
	results, lines := make([]measurement, len(workloads)), bytes.NewReader(output)
	for i := range results {
		if _, err := fmt.Fscanln(lines, &results[i].time, &results[i].checksum); err != nil {
			return nil, err
		}
	}
	return results, nil
}
