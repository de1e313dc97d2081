package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/hiploader/hiploader/host/report"
)

type suite struct {
	name      string
	target    float64
	faults    bool // a fifth fault; of the rest a ninth each are wrong or do not compile
	headers   bool // a third include half or CUB
	functions bool // each is a host function, built by nvcc
	repeat    int
}

var suites = []suite{
	{name: "a fifth fault", target: 4, faults: true},
	{name: "half and CUB", target: 2, headers: true},
	{name: "half and CUB, timed 20 times", target: 2, headers: true, repeat: 20},
	{name: "no headers, timed 20 times", target: 2, repeat: 20},
	{name: "host functions", target: 1, functions: true},
}

// Each candidate sums the 256 rows of a matrix, with a block for each row. A constant makes its text and code unlike any other's.
const (
	kernelSource = `%s
extern "C" __global__ void sum_rows(const float* x, float* sums, int columns) {
  float sum = 0;
  for (int i = threadIdx.x; i < columns && i < %d; i += 256) sum += %s;
%s
  if (threadIdx.x == 0) %s;
}
`
	element    = "x[blockIdx.x * columns + i]"
	treeReduce = `  __shared__ float partial[256];
  partial[threadIdx.x] = sum;
  for (int step = 128; step > 0; step /= 2) {
    __syncthreads();
    if (threadIdx.x < step) partial[threadIdx.x] = sum += partial[threadIdx.x + step];
  }`
	cubReduce = `  __shared__ cub::BlockReduce<float, 256>::TempStorage storage;
  sum = cub::BlockReduce<float, 256>(storage).Sum(sum);`
	functionSource = `extern "C" void solve(const float* x, float* sums, int columns) { sum_rows<<<256, 256>>>(x, sums, columns); }
`
)

// faults end a kernel. Each costs the pool its context.
var faults = []string{
	"sums[blockIdx.x + (1LL << 38)] = sum",
	"*(float*)((char*)sums + columns / 1024) = sum",
	"{ if (columns > 1000) __trap(); sums[blockIdx.x] = sum; }",
}

func (s suite) candidate(i int) (source string, status report.Status) {
	include, term, reduce, store := "", element, treeReduce, "sums[blockIdx.x] = sum"
	switch status = report.Pass; {
	case s.faults && i%5 == 2:
		store, status = faults[i%len(faults)], report.Faulted
	case s.faults && i%9 == 1:
		store, status = store+" + 1", report.Fail
	case s.faults && i%9 == 4:
		store, status = store+" + typo", report.Error
	case s.headers && i%6 == 2:
		include, term = "#include <cuda_fp16.h>", "__half2float(__float2half("+element+"))"
	case s.headers && i%6 == 5:
		include, reduce = "#include <cub/block/block_reduce.cuh>", cubReduce
	}
	source = fmt.Sprintf(kernelSource, include, 5000+i, term, reduce, store)
	if s.functions {
		source += functionSource
	}
	return source, status
}

// write makes the candidates, a plugin.toml for them, and the arrays.
func (s suite) write(dir string) (verdicts, error) {
	count, what := *size, "kernel = 'sum_rows'\ngrid = 256\nblock = 256\n"
	if s.functions {
		count, what = count/20, "symbol = 'solve'\n"
	}
	if s.repeat > 0 {
		what += fmt.Sprintf("repeat = %d\n", s.repeat)
	}
	var manifest strings.Builder
	manifest.WriteString("name = 'judging'\n[defaults]\nargs = ['x.npy', 'f32:256,want=sums.npy', '1024']\n" + what)
	want, files := verdicts{}, map[string]string{"pool.py": string(poolSource)}
	for i := range count {
		name := fmt.Sprintf("%05d.cu", i)
		files[name], want[name] = s.candidate(i)
		fmt.Fprintf(&manifest, "[[check]]\nname = '%s'\nsource = '%[1]s'\n", name)
	}
	files["plugin.toml"] = manifest.String()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			return nil, err
		}
	}
	arrays := exec.Command("python3", "-c", `import numpy
x = numpy.random.default_rng(1).normal(size=(256, 1024)).astype("f2").astype("f4")
numpy.save("x.npy", x)
numpy.save("sums.npy", x.sum(axis=1))`)
	arrays.Dir, arrays.Stderr = dir, os.Stderr
	return want, arrays.Run()
}
