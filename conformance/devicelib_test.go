package conformance

import (
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/x448/float16"

	"github.com/hiploader/hiploader/hip"
)

// selfChecking are the files in testdata whose kernels hold their own expected values.
var selfChecking = []string{"device/numbers.hip", "device/narrow.hip", "device/threads.hip", "device/groups.hip"}

// expectations is the Report of testdata/device/expect.h.
type expectations struct {
	Checks, Failures uint32
	First            [32]struct{ Line, Thread, Got, Want uint64 }
}

func TestDeviceLibrary(t *testing.T) { each(t, checkDeviceLibrary) }

func checkDeviceLibrary(t *testing.T, dev *hip.Device) {
	for _, file := range selfChecking {
		t.Run(filepath.Base(file), func(t *testing.T) {
			lines := strings.Split(testdataProgram(t, file).Source, "\n")
			module := loadTestdata(t, dev, file)
			require.NotEmpty(t, module.Kernels())
			for _, kernel := range module.Kernels() {
				t.Run(kernel.Label, func(t *testing.T) { checkExpectations(newKernelRig(t, dev, module, kernel.Name), lines) })
			}
		})
	}
}

func checkExpectations(r kernelRig, lines []string) {
	buffer := zeroed[expectations](r, 1)
	// Warps are made of consecutive ranks, whatever the block's shape.
	r.launch(hip.Shape{Grid: hip.Dim3{X: 2}, Block: hip.Dim3{X: 16, Y: 8}}, buffer)
	report := download(r.T, buffer)[0]
	require.NotZero(r, report.Checks)
	for _, f := range report.First[:min(int(report.Failures), len(report.First))] {
		r.Errorf("line %d, thread %d: got bits %#x, want %#x: %s", f.Line, f.Thread, f.Got, f.Want, strings.TrimSpace(lines[f.Line-1]))
	}
}

var sweepChecks = kernelChecks{
	"widen_half": func(r kernelRig) {
		every := tabulate(1<<16, func(i int) hip.Float16 { return hip.Float16(i) })
		checkConversion(r, every, hip.Float16.Float32, func(x float32) float32 { return x })
	},
	"round_to_half": func(r kernelRig) {
		checkConversion(r, aroundTies(13), float16.Fromfloat32, hip.Float16.Float32)
	},
	"round_to_bfloat16": func(r kernelRig) {
		checkConversion(r, aroundTies(16), hip.NewBFloat16, hip.BFloat16.Float32)
	},
	"float_math":  func(r kernelRig) { checkMath[float32](r, 1e-6) },
	"double_math": func(r kernelRig) { checkMath[float64](r, 1e-12) },
}

// aroundTies samples the floats that are at, or next to, a tie when they lose that many bits.
func aroundTies(lost int) []float32 {
	return tabulate(3<<16, func(i int) float32 {
		kept := uint32(i/3) * 40503 // odd, so it reaches every exponent and both signs
		return math.Float32frombits(kept<<(lost-1) + uint32(i%3) - 1)
	})
}

func checkConversion[From, To any](r kernelRig, in []From, reference func(From) To, widen func(To) float32) {
	out := zeroed[To](r, len(in))
	r.launch(hip.Over(len(in), 256), out, put(r, in))
	for i, result := range download(r.T, out) {
		got, want := widen(result), widen(reference(in[i]))
		bothNaN := math.IsNaN(float64(got)) && math.IsNaN(float64(want))
		if math.Float32bits(got) != math.Float32bits(want) && !bothNaN {
			r.Fatalf("%v became %v, not %v", in[i], got, want)
		}
	}
}

// mathFunctions is in the order of testdata/device/sweeps.hip. The ranges keep clear of
// zeros at which the reference itself loses digits.
var mathFunctions = []struct {
	name      string
	low, high float64
	reference func(float64) float64
}{
	{"exp", -87, 88, math.Exp},
	{"log", 0, 4, math.Log},
	{"tanh", -5, 5, math.Tanh},
	{"sin", -100, 100, math.Sin},
	{"cos", -100, 100, math.Cos},
	{"pow", 0, 10, func(x float64) float64 { return math.Pow(x, x) }},
	{"rsqrt", 0, 1e6, func(x float64) float64 { return 1 / math.Sqrt(x) }},
	{"rcbrt", -1e6, 1e6, func(x float64) float64 { return 1 / math.Cbrt(x) }},
	{"sinpi", 5.01, 5.99, func(x float64) float64 { return math.Sin(math.Pi * x) }},
	{"cospi", -2.49, -1.51, func(x float64) float64 { return math.Cos(math.Pi * x) }},
	{"erfinv", -1, 1, math.Erfinv},
	{"erfcinv", 0.001, 2, math.Erfcinv},
	{"erfcx", -3, 25, func(x float64) float64 { return math.Exp(x*x) * math.Erfc(x) }},
	{"normcdf", -8, 8, normalBelow},
	{"normcdfinv", 0.001, 1, func(x float64) float64 { return math.Sqrt2 * math.Erfinv(2*x-1) }},
	{"rhypot", -10, 10, func(x float64) float64 { return 1 / math.Hypot(x, 2) }},
	{"norm3d", -10, 10, func(x float64) float64 { return math.Sqrt(x*x + 5) }},
	{"cyl_bessel_i0", -20, 20, besselIntegral(0)},
	{"cyl_bessel_i1", -20, -0.1, besselIntegral(1)},
	{"exp2", -120, 120, math.Exp2},
	{"exp10", -30, 30, func(x float64) float64 { return math.Pow(10, x) }},
	{"log2", 2, 1e30, math.Log2},
	{"log10", 0, 1e-30, math.Log10},
}

// besselIntegral is the modified Bessel function as the mean of a periodic function.
func besselIntegral(order float64) func(float64) float64 {
	const points = 128
	return func(x float64) float64 {
		return sumOver(points, func(i int) float64 {
			angle := 2 * math.Pi * float64(i) / points
			return math.Exp(x*math.Cos(angle)) * math.Cos(order*angle) / points
		})
	}
}

func checkMath[T float32 | float64](r kernelRig, tolerance float64) {
	for index, function := range mathFunctions {
		in, out := uniform[T](r, 512, function.low, function.high), zeroed[T](r, 512)
		r.launch(hip.Over(len(in), 256), out, put(r, in), index)
		for i, got := range download(r.T, out) {
			if !assert.InEpsilon(r, function.reference(float64(in[i])), float64(got), tolerance, "%s(%v)", function.name, in[i]) {
				break
			}
		}
	}
}
