package cpu_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/internal/sys/toolkit/toolkittest"
)

// compareWithFibers runs every kernel both cut and as fibers, and returns the code that may be cut.
func compareWithFibers(t *testing.T, source string) *hip.Code {
	dev := open(t)
	code := compile(t, dev, hip.Program{Source: source})
	cut := load(t, dev, code)
	fibers := load(t, dev, compile(t, dev, hip.Program{Source: source, Options: []string{"--no-split-barriers"}}))
	require.NotEmpty(t, cut.Kernels())
	for _, kernel := range cut.Kernels() {
		for _, block := range []hip.Dim3{{X: 64, Y: 1, Z: 1}, {X: 16, Y: 4, Z: 1}} {
			launch := hip.Shape{Grid: hip.Dim3{X: 3, Y: 1, Z: 1}, Block: block, SharedBytes: 256}
			want, err := run(t, dev, fibers, kernel.Name, launch, 3*64, int32(5))
			require.NoError(t, err, kernel.Label)
			got, err := run(t, dev, cut, kernel.Name, launch, 3*64, int32(5))
			require.NoError(t, err, kernel.Label)
			assert.Equal(t, want, got, kernel.Label)
			assert.NotEqual(t, make([]int32, len(got)), got, kernel.Label)
		}
	}
	return code
}

func usesFibers(code *hip.Code) bool { return strings.Contains(string(code.Image), "start_fibers") }

func testdata(t *testing.T, name string) string {
	text, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return string(text)
}

func TestCutKernelsAgreeWithFibers(t *testing.T) {
	toolkittest.EachCompiler(t, func(t *testing.T) {
		code := compareWithFibers(t, testdata(t, "cut.hip"))
		assert.Empty(t, code.Log)
		assert.False(t, usesFibers(code))
		assert.True(t, usesFibers(compareWithFibers(t, testdata(t, "uncut.hip"))))
	})
}

// Each of these could mislead a rewrite that knows no types.
func TestHiddenEffectsAgreeWithFibers(t *testing.T) {
	for name, c := range map[string]struct{ before, body string }{
		"assignment through a conditional": {"", "int a = 1, b = 2; (threadIdx.x % 2 ? a : b) = 7; __syncthreads(); int result = a;"},
		"constructor that reads the thread": {
			"struct Id { int v; __device__ Id(int n) : v(n + threadIdx.x) {} };", "Id id = n; __syncthreads(); int result = id.v;",
		},
		"conversion that reads the thread": {
			"struct Id { __device__ operator int() const { return threadIdx.x; } }; constexpr Id id;", "int result = id; __syncthreads();",
		},
		"object that points into itself": {
			"struct Stack { int items[2]; int* top = items; };", "Stack s; __syncthreads(); *s.top = threadIdx.x; int result = s.items[0];",
		},
		"constructor that keeps an address": {
			"struct Adder { int* p; __device__ Adder(int& x) : p(&x) {} };",
			"int result = threadIdx.x + min(n, 0) * clock(); Adder a(result); __syncthreads(); *a.p += n; __syncthreads();",
		},
		"member that is a reference": {
			"struct Adder { int& x; };", "int result = threadIdx.x + min(n, 0) * clock(); Adder a{result}; __syncthreads(); a.x += n; __syncthreads();",
		},
		"function that returns an address": {
			"__device__ const int* address(const int& x) { return &x; }",
			"int x = threadIdx.x; const int* p = address(x); __syncthreads(); x++; __syncthreads(); int result = *p;",
		},
		"lambda that returns an address": {
			"", "int result = threadIdx.x + min(n, 0) * clock(), *p; { auto f = [](int& x) { return &x; }; p = f(result); } __syncthreads(); ++*p; __syncthreads();",
		},
		"min that reads the thread": {
			"__device__ int min(int x) { return x + threadIdx.x; }", "int result = min(n); __syncthreads();",
		},
		"variable that is declared like a function": {
			"__device__ int counts(0);", "if (blockIdx.x) return; counts = 1; __syncthreads(); int result = counts + threadIdx.x; __syncthreads(); counts = 2; __syncthreads();",
		},
		"method that changes its object": {
			"struct Sum { int v; __device__ void add(int x) { v += x; } }; constexpr Sum zero{};",
			"auto s = zero; s.add(threadIdx.x); __syncthreads(); int result = s.v;",
		},
	} {
		t.Run(name, func(t *testing.T) {
			compareWithFibers(t, c.before+"__global__ void k(int* out, int n) {"+c.body+
				"out[blockIdx.x * 64 + threadIdx.y * blockDim.x + threadIdx.x] = result; }")
		})
	}
}

func TestPointerIntoAParameterOutlivesABarrier(t *testing.T) {
	toolkittest.EachCompiler(t, func(t *testing.T) {
		dev := open(t)
		code := compile(t, dev, hip.Program{Source: `struct Table { int items[4]; };
			__global__ void k(int* out, Table table) {
				const int* item = &table.items[threadIdx.x + out[threadIdx.x]];
				__syncthreads();
				out[threadIdx.x] = 1;
				__syncthreads();
				out[threadIdx.x] += *item;
			}`})
		got, err := run(t, dev, load(t, dev, code), "k", shape(1, 4), 4, struct{ Items [4]int32 }{[4]int32{10, 20, 30, 40}})
		require.NoError(t, err)
		assert.Equal(t, []int32{11, 21, 31, 41}, got)
		assert.False(t, usesFibers(code))
	})
}

func TestCastChangesOnlyTheThreadsOwnParameter(t *testing.T) {
	dev := open(t)
	code := compile(t, dev, hip.Program{Source: `struct Table { int items[2]; };
		__global__ void k(int* out, Table table) {
			((unsigned*)table.items)[0] += threadIdx.x;
			__syncthreads();
			out[threadIdx.x] = table.items[0];
		}`})
	got, err := run(t, dev, load(t, dev, code), "k", shape(1, 3), 3, struct{ Items [2]int32 }{[2]int32{10, 20}})
	require.NoError(t, err)
	assert.Equal(t, []int32{10, 11, 12}, got)
}

// kernelWriter makes kernels that have no race, out of what the cut has to understand.
type kernelWriter struct {
	*rand.Rand
	strings.Builder
	names int
}

type scope struct {
	uniform, varying, assignable []string
	inLoop                       bool
	depth                        int
}

func (w *kernelWriter) pick(items ...string) string { return items[w.IntN(len(items))] }

func (w *kernelWriter) value(names []string) string {
	return fmt.Sprintf("(%s %s %s + %du)", w.pick(names...), w.pick("+", "*", "^", "-", "&"), w.pick(names...), w.IntN(9))
}

func (w *kernelWriter) statements(s scope) {
	for range 3 + w.IntN(5) {
		w.names++
		name, all := fmt.Sprint("v", w.names), slices.Concat(s.varying, s.uniform)
		inner := s
		inner.depth++
		switch choice := w.IntN(12); {
		case choice == 0:
			fmt.Fprintf(w, "unsigned %s = %s;\n", name, w.value(s.uniform))
			s.uniform = append(s.uniform, name)
		case choice <= 2:
			fmt.Fprintf(w, "%s %s = %s;\n", w.pick("unsigned", "auto"), name, w.value(all))
			if s.varying = append(s.varying, name); choice == 1 {
				s.assignable = append(s.assignable, name)
			}
		case choice == 3:
			fmt.Fprintf(w, "if (%s %% 2) %s += %s;\n", w.value(all), w.pick(s.assignable...), w.value(all))
		case choice == 4:
			fmt.Fprintf(w, "%s %s;\n", w.pick("mix(&", "mix("), w.pick(s.assignable...)+")")
		case choice == 5:
			fmt.Fprintf(w, "state += %s;\n", w.value(s.uniform))
		case choice == 6 && s.depth < 2:
			fmt.Fprintf(w, "for (unsigned %s = 0; %[1]s < 3; %[1]s++) {\n", name)
			inner.uniform, inner.inLoop = append(inner.uniform, name), true
			w.statements(inner)
			w.WriteString("__syncthreads();\n}\n")
		case choice == 7 && s.depth < 2:
			fmt.Fprintf(w, "if (%s %% 3) {\n", w.value(s.uniform))
			w.statements(inner)
			w.WriteString("} else __syncthreads();\n")
		case choice == 8 && s.inLoop:
			fmt.Fprintf(w, "if (%s %% 3 == 0) %s;\n", w.value(s.uniform), w.pick("break", "continue"))
		case choice == 9:
			fmt.Fprintf(w, "if (%s %% 11 == 0) return;\n", w.value(all))
		default:
			fmt.Fprintf(w, "s[t] = %s;\n__syncthreads();\n%s ^= s[%s %% 64];\n__syncthreads();\n", w.value(all), w.pick(s.assignable...), w.value(all))
		}
		fmt.Fprintf(w, "%s", w.pick("", "out[blockIdx.x * 64 + t] += "+w.value(all)+";\n"))
	}
}

func TestRandomKernelsAgreeWithFibers(t *testing.T) {
	w := &kernelWriter{Rand: rand.New(rand.NewPCG(1, 2))}
	w.WriteString("__device__ void mix(unsigned& x) { x = x * 3 + 1; }\n__device__ void mix(unsigned* x) { *x ^= 5; }\n")
	for i := range 12 {
		fmt.Fprintf(w, `__global__ void k%d(int* out, int n) {
			__shared__ unsigned s[64];
			unsigned t = threadIdx.y * blockDim.x + threadIdx.x, sum = 0;
			unsigned state = n;
			s[t] = out[blockIdx.x * 64 + t] = 1;
			__syncthreads();
			`, i)
		w.statements(scope{uniform: []string{"state", "blockIdx.x"}, varying: []string{"t", "sum"}, assignable: []string{"sum"}})
		w.WriteString("out[blockIdx.x * 64 + t] += sum + state;\n}\n")
	}
	code := compareWithFibers(t, w.String())
	assert.False(t, usesFibers(code))
}
