package launch_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/x448/float16"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/array"
	"github.com/hiploader/hiploader/internal/array/npy"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/engine/argument"
	"github.com/hiploader/hiploader/internal/engine/launch"
	"github.com/hiploader/hiploader/internal/engine/timing"
)

var (
	kernels, _ = filepath.Abs("testdata/kernels.hip")
	tools      compile.Toolchain
)

func TestMain(m *testing.M) {
	host.Main()
	var err error
	if tools.CacheDir, err = os.MkdirTemp("", "cache"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(tools.CacheDir)
	m.Run()
}

// rig is a device that a test's checks share, and a folder for their files.
type rig struct {
	testing.TB
	dev *hip.Device
	dir string
}

func newRig(t testing.TB) rig {
	dev, err := host.Open(t.Context(), host.Config{Checked: true})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, dev.Close()) })
	return rig{t, dev, t.TempDir()}
}

type check struct {
	launch.Spec
	argument.List
}

// check reads "KERNEL THREADS ARG... +GLOBAL=VALUE...".
func (r rig) check(line string) *check {
	parts := strings.Split(line, " +")
	words := strings.Fields(parts[0])
	threads, err := strconv.Atoi(words[1])
	require.NoError(r, err)
	c := &check{Spec: launch.Spec{File: kernels, Kernel: words[0], Shape: hip.Over(threads, min(threads, 256))}}
	c.Args, err = argument.Parse(words[2:], r.dir)
	require.NoError(r, err)
	c.Set, err = argument.ParseSettings(parts[1:], r.dir)
	require.NoError(r, err)
	return c
}

func unlimited(ctx context.Context, work func(context.Context) error) error { return work(ctx) }

func (r rig) runCheck(c *check) (step report.Step) {
	compiled, err := c.Compile(r.Context(), tools, r.dev.Info().Target, c.Globals())
	if err != nil {
		step.SetError(report.Compile, err)
		return step
	}
	compiled.Run(r.Context(), r.dev, &c.List, unlimited, &step)
	return step
}

func (r rig) run(line string) report.Step { return r.runCheck(r.check(line)) }

func (r rig) expect(line string, status report.Status, message string) report.Step {
	r.Helper()
	step := r.run(line)
	require.Equal(r, status, step.Status, "%s: %s\n%s", line, step.Message, step.Output)
	require.Contains(r, step.Message, message, line)
	return step
}

func (r rig) write(name, elem string, data []byte) {
	a := array.Of(data)
	a.Type, _ = array.ParseType(elem)
	a.Shape = array.Shape{len(data) / a.Type.Size}
	a.Read = func(dst []byte, first int) error { copy(dst, data[first*a.Type.Size:]); return nil }
	require.NoError(r, npy.Save(r.Context(), filepath.Join(r.dir, name), a))
}

func (r rig) writeFloats(name string, values ...float32) {
	r.write(name, "f32", array.View[byte](values))
}

func (r rig) readFloats(name string) []float32 {
	file, err := npy.Open(filepath.Join(r.dir, name))
	require.NoError(r, err)
	defer file.Close()
	values := make([]float32, file.Shape.Len())
	require.NoError(r, file.Read(array.View[byte](values), 0))
	return values
}

func TestRightResultsPass(t *testing.T) {
	r := newRig(t)
	r.writeFloats("x.npy", 1, 2, 3, 4)
	r.writeFloats("want.npy", 2, 5, 8, 11)
	for line, message := range map[string]string{
		"saxpy<float> 4 4 2.0 x.npy f32:4,fill=iota,want=want.npy":                       "4 elements as wanted",
		"saxpy<float> 600000 600000 -1 f32:600000,fill=iota f32:600000,fill=iota,want=0": "600,000 elements",
		"saxpy<float> 4 4 2f32 x.npy x.npy":                                              "nothing was compared",
		"store<float> 4 2 0.1 f32:2x2,want=0.1,partial":                                  "2 elements",
		"store<float> 4 4 nan f32:4,want=nan":                                            "4 elements",
		"store<float> 4 0 1 f32:0,want=1":                                                "nothing was compared",
		"store<__half> 4 4 2.5 f16:4,want=2.5":                                           "4 elements",
		"store<bool> 4 4 true bool:4,want=true":                                          "4 elements",
		"store<size_t> 1 1 18446744073709551615 u64:1,want=0xffffffffffffffff":           "1 element",
		"store<char> 1 1 200 u8:1,want=200":                                              "1 element",
		"store<float2> 1 1 1+2jc64 c64:1,want=1+2j":                                      "1 element",
		"hidden 1 i32:1,want=7":                                                          "1 element",
		"product 1 hex:0300000000000040 null f32:1,want=6":                               "1 element",
	} {
		r.expect(line, report.Pass, message)
	}
	require.Equal(t, []float32{1, 2, 3, 4}, r.readFloats("x.npy"))
}

func TestWrongResultsFail(t *testing.T) {
	r := newRig(t)
	for line, message := range map[string]string{
		"store<float> 4 4 0 f32:4,want=1e-6":      "4 of 4 elements wrong",
		"store<float> 4 4 nan f32:4,want=1":       "got NaN, want 1",
		"store<float> 4 0 0 f32:4,want=nan":       "4 of 4 elements never written",
		"store<float> 4 3 1 f32:2x2,save=out.npy": "1 of 4 elements never written, or computed from poison, the first at [1, 1]",
		"store<float> 4 0 1 f32:4,want=1,partial": "every element was never written",
		"store<float> 4 2 2 f32:4,want=1,partial": "2 of 4 elements wrong",
		"store<bool> 4 3 true bool:4,want=true":   "never written",
		"store<char> 4 3 1 i8:4,want=1":           "got -91, want 1",

		"store<size_t> 1 1 9007199254740993 u64:1,want=9007199254740992": "largest error 1",
	} {
		r.expect(line, report.Fail, message)
	}
}

func TestMismatchIsReportedAndStillSaved(t *testing.T) {
	r := newRig(t)
	r.writeFloats("want.npy", 0, 2.5, 4, 16)
	const line = "saxpy<float> 4 4 2 f32:4,fill=iota f32:4,fill=0,want=want.npy,save=y.npy"
	step := r.expect(line, report.Fail, "argument 4")
	require.Equal(t, &report.Mismatch{Arg: 3, Count: 2, First: 1, Got: "2", Want: "2.5", MaxError: "10", Where: "scattered from [1] to [3]"}, step.Mismatch)
	require.Equal(t, []report.Tolerance{{Arg: 3, Rtol: "0.0001", Atol: "0.0004"}}, step.Tolerances)
	require.Equal(t, 4, *step.Compared)
	require.Equal(t, []string{filepath.Join(r.dir, "y.npy")}, step.Saved)
	require.Equal(t, []float32{0, 2, 4, 6}, r.readFloats("y.npy"))

	check := r.check(line)
	check.Rtol, check.Atol = new(0.0), new(10.0)
	require.Equal(t, report.Pass, r.runCheck(check).Status)
}

func TestTinyHalvesMayBeRoundedButNotLost(t *testing.T) {
	r := newRig(t)
	r.writeFloats("want.npy", 1e-6)
	r.expect("store<__half> 1 1 1e-6 f16:1,want=want.npy", report.Pass, "")
	r.expect("store<__half> 1 1 0 f16:1,want=want.npy", report.Fail, "")
}

func TestBadInputIsAnError(t *testing.T) {
	r := newRig(t)
	r.writeFloats("x.npy", 1, 2, 3, 4)
	for line, message := range map[string]string{
		"store<float> 1 1 1":                     "expected 3 arguments",
		"store<float> 1 2.5 1 f32:1":             "argument 1: expected int, but 2.5 does not fit",
		"store<float> 1 1 1f64 f32:1":            "argument 2",
		"store<float> 1 1 1 f64:1":               "argument 3: expected float*, given a buffer of float64; convert it to float32",
		"store<float> 1 1 1 0":                   "or null",
		"store<float> 1 1 1 absent.npy":          "no such file",
		"store<float> 1 1 1 f32:2x2,want=x.npy":  "its shape is (4,), but the buffer's is (2, 2)",
		"store<float> 1 1 1 f32:1,save=no/y.npy": "cannot save",
		"store<float> 1 1 1 f32:99999999x999999": "out of memory",
		"product 1 hex:03 null f32:1":            "given 1 bytes",
		"hidden 1 i32:1,want=0.5":                "does not fit",
		"stoer<int> 1 1 1 i32:1":                 "the module has count",
		"cuont 1 i32:1":                          "count",
		"count 1 i32:1 +cals=1":                  "calls",
		"count 1 i32:1 +calls=2.5":               "does not fit",
		"count 1 i32:1 +calls=2f32":              "expected int, given f32",
		"lookUp 4 f32:4 +tuning::table=1":        "16 bytes",
	} {
		r.expect(line, report.Error, message)
	}
}

func TestGlobalsAreSetAndNeverLeak(t *testing.T) {
	r := newRig(t)
	for _, line := range []string{"i32:1,want=1", "i32:1,want=42 +calls=41", "i32:1,want=1", "i32:1,want=3 +&calls=hex:02000000", "i32:1,want=1"} {
		r.expect("count 1 "+line, report.Pass, "as wanted")
	}
	r.writeFloats("table.npy", 1, 2, 3, 4)
	r.writeFloats("want.npy", 2, 4, 6, 8)
	r.expect("lookUp 4 f32:4,want=want.npy +tuning::scale=2 +tuning::table=table.npy", report.Pass, "as wanted")
}

func TestCodeObjectAndOddlyNamedSource(t *testing.T) {
	r := newRig(t)
	source, err := compile.ReadSource(kernels)
	require.NoError(t, err)
	code, err := tools.Program(t.Context(), r.dev.Info().Target, hip.Program{Source: source, File: kernels})
	require.NoError(t, err)
	for name, data := range map[string]string{"kernels.co": string(code.Image), "kernels.txt": "\ufeff" + strings.ReplaceAll(source, "\n", "\r\n")} {
		check := r.check("count 1 i32:1,want=5 +calls=4i32")
		check.File = filepath.Join(r.dir, name)
		require.NoError(t, os.WriteFile(check.File, []byte(data), 0o600))
		step := r.runCheck(check)
		require.Equal(t, report.Pass, step.Status, step.Message)
	}
}

func TestRepeatRestoresBuffers(t *testing.T) {
	r := newRig(t)
	check := r.check("once 1 i32:1,fill=0,want=1")
	compiled, err := check.Compile(t.Context(), tools, r.dev.Info().Target, nil)
	require.NoError(t, err)
	var step report.Step
	require.NoError(t, compiled.Time(t.Context(), r.dev, false, &check.List, unlimited, timing.Options{Repeat: 5}, &step))
	require.Equal(t, 5, step.KernelSeconds.N)
	require.LessOrEqual(t, step.KernelSeconds.Min, step.KernelSeconds.Median)
}

func TestRandomFollowsTheSeed(t *testing.T) {
	r := newRig(t)
	check := r.check("saxpy<float> 1 0 0 f32:8,fill=random,save=a.npy f32:8,fill=random,save=b.npy")
	draw := func(seed uint64) []float32 {
		check.Seed = seed
		require.Equal(t, report.Pass, r.runCheck(check).Status)
		require.NotEqual(t, r.readFloats("a.npy"), r.readFloats("b.npy"))
		return r.readFloats("a.npy")
	}
	first := draw(1)
	require.NotEqual(t, first, draw(2))
	require.Equal(t, first, draw(1))
}

func TestFaultSavesNothingAndSparesTheNextCheck(t *testing.T) {
	r := newRig(t)
	step := r.expect("pastTheEnd 1 3 f32:3,fill=0,want=0,save=y.npy", report.Faulted, "")
	require.Equal(t, hip.OutOfBounds, step.Fault.Kind)
	require.Equal(t, report.Launch, step.Phase)
	require.NoFileExists(t, filepath.Join(r.dir, "y.npy"))
	r.expect("count 1 i32:1,want=1", report.Pass, "")
}

// A product of signed matrices has sums that cancel, which no relative tolerance alone allows.
func TestDefaultTolerancesAllowRoundingButNotALostTerm(t *testing.T) {
	const n, k = 32, 4096
	r, random := newRig(t), rand.New(rand.NewPCG(1, 2))
	halves, floats, doubles := make([]float16.Float16, n*k), make([]float32, n*k), make([]float64, n*k)
	for i := range halves {
		halves[i] = float16.Fromfloat32(float32(random.NormFloat64()))
		floats[i], doubles[i] = halves[i].Float32(), float64(halves[i].Float32())
	}
	product := make([]float64, n*n)
	for i := range product {
		for j := range k {
			product[i] += doubles[i/n*k+j] * doubles[j*n+i%n]
		}
	}
	r.write("want.npy", "f64", array.View[byte](product))
	for _, c := range []struct {
		kernel, elem string
		data         []byte
	}{
		{"matmul<__half,float>", "f16", array.View[byte](halves)},
		{"matmul<float,float>", "f32", array.View[byte](floats)},
		{"matmul<double,double>", "f64", array.View[byte](doubles)},
	} {
		line := fmt.Sprintf("%s %d %d %d a.npy b.npy %s:%d,want=want.npy", c.kernel, n*n, n, k, c.elem, n*n)
		r.write("a.npy", c.elem, c.data)
		r.write("b.npy", c.elem, c.data)
		r.expect(line, report.Pass, "as wanted")
		clear(c.data[:len(c.data)/k]) // the first row of b
		r.write("b.npy", c.elem, c.data)
		r.expect(line, report.Fail, "wrong")
	}
}

func BenchmarkSmallCheck(b *testing.B) {
	r := newRig(b)
	r.writeFloats("x.npy", make([]float32, 1024)...)
	check := r.check("saxpy<float> 1024 1024 2 x.npy f32:1024,fill=0,want=x.npy")
	r.runCheck(check)
	for b.Loop() {
		if step := r.runCheck(check); step.Status != report.Pass {
			b.Fatal(step.Message)
		}
	}
}
