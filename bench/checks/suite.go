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
	name, target string
	cores        int // 0 is all
	calls        bool
	faultEvery   int // 0 is never
}

var suites = []suite{
	{name: "library calls", target: "100 on 2 cores", cores: 2, calls: true},
	{name: "small kernels", target: "500 on a GPU"},
	{name: "2% faulting", target: "100 on a GPU", faultEvery: 50},
}

// variants is how many different kernels a suite has.
const variants = 8

const kernelSource = `extern "C" __global__ void scale(const float* x, float* y, long long wild) {
  long long i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i + wild] = x[i] * %d;
}
`

// measure times the whole suite, and one of its checks alone.
func (s suite) measure() (whole, single result, err error) {
	dir, err := os.MkdirTemp("", "checks")
	if err != nil {
		return whole, single, err
	}
	defer os.RemoveAll(dir)
	if err := s.write(dir); err != nil {
		return whole, single, err
	}
	if _, err := s.run(dir, min(variants, *size), "--filter", fmt.Sprintf("^[0-%d]$", variants-1)); err != nil { // fills the cache
		return whole, single, err
	}
	for range 3 {
		r, err := s.run(filepath.Join(dir, "alone.toml"), 1)
		if err != nil {
			return whole, single, err
		}
		single.rate = max(single.rate, r.rate)
	}
	whole, err = s.run(dir, *size)
	return whole, single, err
}

func (s suite) faults(check int) bool {
	return s.faultEvery > 0 && check%s.faultEvery == s.faultEvery/2
}

func (s suite) verdict(check int) report.Status {
	if s.faults(check) {
		return report.Faulted
	}
	return report.Pass
}

func (s suite) check(i int) string {
	if s.calls {
		return fmt.Sprintf("[[check]]\nname = '%d'\nlibrary = 'libanswer.so'\n", i)
	}
	wild, factor := 0, i%variants+2
	if s.faults(i) {
		wild = 1 << 40
	}
	return fmt.Sprintf("[[check]]\nname = '%d'\nsource = 'scale%d.hip'\nkernel = 'scale'\ngrid = 4\nblock = 256\n"+
		"args = ['f32:1024,fill=%d', 'f32:1024,want=%d', '%d']\n", i, factor, i%100, i%100*factor, wild)
}

func (s suite) write(dir string) error {
	var checks strings.Builder
	for i := range *size {
		checks.WriteString(s.check(i))
	}
	files := map[string]string{
		"plugin.toml": "name = 'bench'\n" + checks.String(),
		"alone.toml":  "name = 'bench'\n" + s.check(0),
		"answer.c":    "int lazyLoad(void) { return 1; }\n",
	}
	for factor := 2; factor < variants+2; factor++ {
		files[fmt.Sprintf("scale%d.hip", factor)] = fmt.Sprintf(kernelSource, factor)
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			return err
		}
	}
	build := exec.Command("cc", "-shared", "-fPIC", "-o", "libanswer.so", "answer.c")
	build.Dir, build.Stderr = dir, os.Stderr
	return build.Run()
}
