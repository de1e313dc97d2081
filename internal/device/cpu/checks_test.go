package cpu_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/cpu"
)

func loadChecked(t testing.TB, level driver.Sanitize, program hip.Program) (*hip.Device, *hip.Module) {
	connect := func(context.Context) (driver.Device, error) { return cpu.Open(driver.Selection{}) }
	dev, err := hip.New(t.Context(), connect, hip.Options{Checked: true, Sanitize: level})
	require.NoError(t, err)
	t.Cleanup(func() { _ = dev.Close() })
	code, err := dev.Compile(t.Context(), program)
	require.NoError(t, err)
	module, err := dev.Load(t.Context(), code)
	require.NoError(t, err)
	return dev, module
}

// outcome is a launch's fault, or else its notes.
func outcome(t testing.TB, dev *hip.Device, module *hip.Module, name string, blocks, threads int, args ...any) string {
	kernel, err := module.Kernel(name)
	require.NoError(t, err)
	require.NoError(t, kernel.Launch(hip.Shape{Grid: hip.Dim3{X: uint32(blocks)}, Block: hip.Dim3{X: uint32(threads)}, SharedBytes: 256}, args...))
	err = dev.Wait(t.Context())
	var notes []string
	for _, note := range dev.TakeNotes() {
		notes = append(notes, fmt.Sprint(note.Kind, ": ", note.Message))
	}
	if err != nil {
		return err.Error()
	}
	return strings.Join(notes, "\n")
}

func upload(t testing.TB, dev *hip.Device, values []int32) *hip.Buffer[int32] {
	buffer, err := hip.Upload(t.Context(), dev, values)
	require.NoError(t, err)
	return buffer
}

// All kernels run on one device and module, so this also shows that a fault costs neither.
func TestChecksFindEachBugAndNoOther(t *testing.T) {
	const file = "testdata/checks.hip"
	source, err := os.ReadFile(file)
	require.NoError(t, err)
	counting := make([]int32, 1024)
	for i := range counting {
		counting[i] = int32(i)
	}
	for _, compiler := range []string{"g++", "clang++"} {
		t.Run(compiler, func(t *testing.T) {
			if _, err := exec.LookPath(compiler); err != nil {
				t.Skip(err)
			}
			t.Setenv("CXX", compiler)
			dev, module := loadChecked(t, driver.SanitizeAll, hip.Program{File: file, Source: string(source)})
			cases := regexp.MustCompile(`// (\d+)x(\d+): (.*)\nKERNEL\((\w+)\)`).FindAllStringSubmatch(string(source), -1)
			require.Len(t, cases, strings.Count(string(source), "\nKERNEL("))
			for _, c := range cases {
				before, _, _ := strings.Cut(string(source), c[0])
				want := regexp.MustCompile(`@\d`).ReplaceAllStringFunc(c[3], func(at string) string {
					return fmt.Sprintf(`checks.hip:%d\b`, strings.Count(before, "\n")+1+int(at[1]-'0'))
				})
				blocks, _ := strconv.Atoi(c[1])
				threads, _ := strconv.Atoi(c[2])
				out, in := upload(t, dev, make([]int32, len(counting))), upload(t, dev, counting)
				assert.Regexp(t, want, outcome(t, dev, module, c[4], blocks, threads, out, in), c[4])
			}
		})
	}
}

func TestALaunchAfterManyIsChecked(t *testing.T) {
	dev, module := loadChecked(t, driver.SanitizeAuto, hip.Program{Source: `
		__global__ void sum(int* out, const int* in, int n) {
			int total = 0;
			for (int i = 0; i < 100000; i++) total += ((const volatile int*)in)[i % n];
			out[threadIdx.x] = total;
		}`})
	out, in := upload(t, dev, make([]int32, 4)), upload(t, dev, make([]int32, 1000))
	for notes := ""; !strings.Contains(notes, "repeated an earlier one"); { // until the time for checks is spent
		notes = outcome(t, dev, module, "sum", 1, 4, out, in, int32(1000))
		require.Regexp(t, "^(unchecked: .*)?$", notes)
	}
	assert.Contains(t, outcome(t, dev, module, "sum", 1, 4, out, in, int32(1001)), "1 past its 1,000 ints")
}

func TestLargeLaunchesAreSampled(t *testing.T) {
	dev, module := loadChecked(t, driver.SanitizeAuto, hip.Program{Source: `
		__device__ unsigned long long ran;
		__global__ void count(int* out, int bad) {
			out[blockIdx.x == bad ? 4 : 0] = 0;
			if (atomicAdd(&ran, 1) % gridDim.x == gridDim.x - 1) out[1]++;
		}`})
	const blocks = 20_000_000
	out := upload(t, dev, make([]int32, 4))
	assert.Regexp(t, `^unchecked: count: [\d,]+ of 20,000,000 blocks .* checked`, outcome(t, dev, module, "count", blocks, 1, out, int32(-1)))
	got, err := out.Download(t.Context())
	require.NoError(t, err)
	assert.Equal(t, int32(1), got[1], "both copies share a variable, and each block runs once")
	assert.Regexp(t, `out-of-bounds: .*block 19999999`, outcome(t, dev, module, "count", blocks, 1, out, int32(blocks-1)))
}
