package cpu_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
)

var (
	kernelCount = flag.Int("kernels", 25, "how many random kernels to try")
	firstSeed   = flag.Uint64("seed", 1, "of the first random kernel; the others follow on")
)

// The kernels are compared cut and as fibers, and with a GPU if the default device is one.
func TestRandomKernelsAgree(t *testing.T) {
	const perSource = 50
	cpu := open(t)
	other, err := hip.Open(t.Context(), hip.Config{})
	require.NoError(t, err)
	defer other.Close()

	cut := 0
	for done := 0; done < *kernelCount; done += perSource {
		kernels, source := map[string]string{}, randomPrelude
		for seed := *firstSeed + uint64(done); len(kernels) < min(perSource, *kernelCount-done); seed++ {
			name := fmt.Sprint("seed", seed)
			kernels[name] = randomKernel(name, seed)
			source += kernels[name]
		}
		runOn := func(dev *hip.Device, options ...string) (map[string][]int32, map[string]string) {
			module := load(t, dev, compile(t, dev, hip.Program{Source: source, Options: options}))
			defer func() { require.NoError(t, module.Unload(t.Context())) }()
			return results(t, dev, module, uint32(5), [4]uint32{3, 1, 4, 1}), executions(module)
		}
		want, _ := runOn(cpu, asFibers, "-O0") // so that a kernel that is not cut is also compiled in two ways
		got, how := runOn(cpu)
		for name, text := range kernels {
			require.Equal(t, want[name], got[name], "run %s:\n%s", how[name], text)
			if isCut(how[name]) {
				cut++
			}
		}
		if other.Info().Backend != driver.CPU {
			got, _ = runOn(other)
			for name, text := range kernels {
				require.Equal(t, got[name], want[name], "the GPU differs:\n%s", text)
			}
		}
	}
	t.Logf("%d kernels, of which %d were cut; the default device is %s", *kernelCount, cut, other.Info().Name)
	assert.Greater(t, cut, *kernelCount/3, "too few were cut to show much")
}

const randomPrelude = `
#include <cstdint>
typedef unsigned Word;
using Reference = unsigned&;
struct Settings { unsigned scale, items[3]; };
struct Pair { unsigned a, b; __device__ void mix(unsigned x) { a = a * 5 + x; } };
struct View { unsigned* target; };
struct Bump { unsigned* target; __device__ ~Bump() { *target += 7; } };
struct Rotate { __device__ unsigned operator()(unsigned x) const { return __shfl_sync(~0u, x, threadIdx.x + 1, 16); } };
struct Lock {
  unsigned* word;
  __device__ void take() { while (atomicCAS(word, 0, 1)); __threadfence(); }
  __device__ void give() { __threadfence(); atomicExch(word, 0); }
};
__device__ void mix(unsigned& x) { x = x * 3 + 1; }
__device__ void mix(unsigned* x) { *x ^= 5; }
__device__ unsigned scramble(unsigned x) { return x * 2654435761u >> 7; }
__device__ unsigned halve(const unsigned& x) { return x / 2; }
__device__ unsigned* address(unsigned& x) { return &x; }
__device__ unsigned peek(unsigned* p) { return *(volatile unsigned*)p; }
__device__ unsigned warp_sum(unsigned x) { for (int bit = 16; bit; bit /= 2) x += __shfl_xor_sync(~0u, x, bit, 32); return x; }
`

// kernelWriter makes a kernel that has no race, out of what the cut has to understand.
type kernelWriter struct {
	*rand.Rand
	strings.Builder
	names int
	// A kernel whose threads may return cannot also have them wait for one another.
	returns bool
	// unlisted kernels also have forms that stop a cut.
	unlisted bool
}

// scope has expressions that may be read, and some that may be assigned to.
type scope struct {
	uniform, varying, assignable []string
	inLoop                       bool
	depth                        int
}

func randomKernel(name string, seed uint64) string {
	w := &kernelWriter{Rand: rand.New(rand.NewPCG(seed, 0))}
	w.returns, w.unlisted = w.IntN(3) == 0, w.IntN(4) == 0
	w.line(`__global__ void %s(int* out, unsigned n, Settings settings) {
		__shared__ unsigned s[64], lock, total;
		unsigned t = threadIdx.y * blockDim.x + threadIdx.x, sum = 0;
		%s column = threadIdx.x;
		unsigned state = n;
		s[t] = out[blockIdx.x * 64 + t] = 1;
		if (t == 0) lock = total = 0;
		__syncthreads();`, name, w.pick("int", "const unsigned", "auto", "long"))
	s := scope{uniform: []string{"state", "blockIdx.x", "settings.scale", "settings.items[1]"}, varying: []string{"t", "sum"}, assignable: []string{"sum"}}
	if w.IntN(3) == 0 {
		s.declare("n")
	}
	w.statements(s)
	w.line("}")
	return w.String()
}

func (s *scope) declare(assignable ...string) {
	s.varying, s.assignable = slices.Concat(s.varying, assignable), slices.Concat(s.assignable, assignable)
}

func (w *kernelWriter) line(format string, args ...any) { fmt.Fprintf(w, format+"\n", args...) }

func (w *kernelWriter) pick(items ...string) string { return items[w.IntN(len(items))] }

func (w *kernelWriter) uniform(s scope) string {
	return fmt.Sprintf("(%s %s %s + %du)", w.pick(s.uniform...), w.pick("+", "*", "^", "-", "&"), w.pick(s.uniform...), w.IntN(9))
}

func (w *kernelWriter) value(s scope) string {
	all := slices.Concat(s.varying, s.varying, s.uniform)
	return strings.NewReplacer("A", w.pick(all...), "B", w.pick(all...), "C", w.pick(all...)).Replace(w.pick(
		"(A + B)", "(A * B + 1)", "(A ^ B)", "(A - B * 3)", "(A & B | 2)", "(A % 2 ? B : C)", "min(A, B)", "scramble(A)", "halve(A)",
		"(A << (B + t) % 48)", "(unsigned)((A + t) % 9 * 1e9f - 2e9f)", "settings.items[A % 3]"))
}

// statements ends by writing out all that is in scope.
func (w *kernelWriter) statements(s scope) {
	for range 7 - 2*s.depth + w.IntN(3) {
		w.names++
		name := fmt.Sprint("v", w.names)
		switch choice := w.IntN(10); {
		case choice < 3:
			w.declaration(&s, name)
		case choice < 6:
			w.change(s, name)
		case choice < 8:
			w.exchange(s, name)
		default:
			w.control(s, name)
		}
	}
	w.line("out[blockIdx.x * 64 + t] += %s + state;", strings.Join(s.varying, " * 3 + "))
}

func (w *kernelWriter) declaration(s *scope, name string) {
	target, other, value := w.pick(s.assignable...), w.pick(s.assignable...), w.value(*s)
	spelling := w.pick("unsigned", "auto", "Word", "uint32_t")
	switch choice := w.IntN(12); {
	case choice == 0:
		w.line("%s %s = %s;", spelling, name, w.uniform(*s))
		s.uniform = slices.Concat(s.uniform, []string{name})
	case choice == 1:
		w.line("%s%s %s = %s;", w.pick("", "const "), spelling, name, value)
		s.varying = slices.Concat(s.varying, []string{name})
	case choice == 2:
		w.line("%s %s = %s, %[2]sb = %[2]s + 1;", spelling, name, value)
		s.declare(name, name+"b")
	case choice == 3:
		w.line("%s* %s = %s;", spelling, name, w.pick("&"+target, "address("+target+")", "&("+value+" % 2 ? "+target+" : "+other+")"))
		s.declare("(*" + name + ")")
	case choice == 4:
		w.line("Pair %s%s{%s, 2};\n%[1]s.mix(t);", name, w.pick("", " = "), value)
		s.declare(name+".a", name+".b")
	case choice == 5:
		w.line("unsigned %s[3] = {%s, 1, 2};", name, value)
		s.declare(name+"[0]", name+"[t % 3]")
	case choice == 6:
		w.line("View %s = {&%s};", name, target)
		s.declare(name + ".target[0]")
	case choice == 7 && w.unlisted:
		w.line("%s %s = %s;", w.pick("unsigned&", "auto&", "Reference"), name, target)
		s.declare(name)
	case choice == 8 && w.unlisted:
		w.line("decltype(sum) %s = %s;", name, value)
		s.declare(name)
	case choice == 9 && (w.unlisted || s.inLoop):
		w.line("Bump %s{&%s};", name, target)
	case choice == 10 && w.unlisted:
		w.line("auto %s = [%s] { return %s; };", name, w.pick("=", "&"), value)
		s.varying = slices.Concat(s.varying, []string{name + "()"})
	default:
		w.line("%s %s = %s;", spelling, name, w.pick(value, w.uniform(*s)))
		s.declare(name)
	}
}

func (w *kernelWriter) change(s scope, name string) {
	w.line("%s", strings.NewReplacer("TARGET", w.pick(s.assignable...), "OTHER", w.pick(s.assignable...), "VALUE", w.value(s), "UNIFORM", w.uniform(s), "NAME", name).Replace(w.pick(
		"TARGET += VALUE;",
		"if (VALUE % 2) TARGET++;",
		"state += UNIFORM;",
		"mix(TARGET);",
		"mix(&TARGET);",
		"(VALUE % 2 ? TARGET : OTHER) ^= 9;",
		"((unsigned char*)&TARGET)[1] ^= t;",
		"{ Reference NAME = TARGET; NAME += 3; }",
		"{ auto NAME = [&](unsigned x) { TARGET += x; }; NAME(VALUE); }",
		"{ Bump NAME{&TARGET}; OTHER *= 3; }",
		"for (unsigned NAME = t % 4; NAME; NAME--) TARGET += NAME;",
		"switch (VALUE % 3) { case 0: TARGET = 1; break; default: OTHER -= t; }",
	)))
}

func (w *kernelWriter) exchange(s scope, name string) {
	forms := []string{"s[t] = VALUE;\n__syncthreads();\nTARGET ^= s[INDEX % 64];\n__syncthreads();", "__syncthreads();",
		"__syncthreads();\nif (GUARD) TARGET += VALUE;\n__syncthreads();"}
	if !w.returns {
		forms = append(forms, w.pick(
			"{ unsigned NAME = warp_sum(VALUE); TARGET += NAME; }",
			"{ unsigned NAME = Rotate{}(VALUE); TARGET += NAME; }",
			"TARGET = __shfl_down_sync(~0u, VALUE, 3, 32);",
			"for (int NAME = 1; NAME < 8; NAME *= 2) TARGET = __shfl_xor_sync(~0u, VALUE, NAME, 32);",
			"if (t < 32) TARGET = warp_sum(VALUE);",
			"__syncwarp();\n{ auto NAME = [](unsigned x) { return __shfl_up(x, 1, 32); }; TARGET = NAME(VALUE); }",
			"{ Lock NAME{&lock}; NAME.take(); total += VALUE; NAME.give(); }\n__syncthreads();\nTARGET += total;\n__syncthreads();",
			"if (t == 63) atomicExch(&lock, VALUE | 1);\nwhile (!peek(&lock));\nTARGET += peek(&lock);\n__syncthreads();\nif (t == 0) lock = 0;\n__syncthreads();",
		))
	}
	bound := w.pick(w.uniform(s)+" % 70", "(int)"+w.uniform(s)+" % 9 - 3", "blockDim.x / 2", "2.5f")
	guard := w.pick("column", "threadIdx.x") + w.pick(" < "+bound, " < "+bound, " == 0") + w.pick("", "", " && t % 3", " || t % 3", " & t")
	w.line("%s", strings.NewReplacer("GUARD", guard, "TARGET", w.pick(s.assignable...), "VALUE", w.value(s), "INDEX", w.value(s), "NAME", name).Replace(w.pick(forms...)))
}

func (w *kernelWriter) control(s scope, name string) {
	inner := s
	inner.depth++
	switch choice := w.IntN(5); {
	case choice <= 1 && s.depth < 2:
		w.line("for (unsigned %s = 0; %[1]s < %s %% 2 + 2; %[1]s++) {\n__syncthreads();", name, w.pick(s.uniform[1:]...))
		inner.uniform, inner.inLoop = slices.Concat(inner.uniform, []string{name}), true
		w.statements(inner)
		w.line("%s}", w.pick("", "__syncthreads();\n"))
	case choice == 2 && s.depth < 2:
		w.line("if (%s %% 3) {", w.uniform(s))
		w.statements(inner)
		w.line("}%s", w.pick("", " else __syncthreads();"))
	case s.inLoop:
		w.line("if (%s %% 3 == 0) %s;", w.uniform(s), w.pick("break", "continue"))
	case w.returns:
		w.line("if (%s %% 11 == 0) return;", w.value(s))
	}
}
