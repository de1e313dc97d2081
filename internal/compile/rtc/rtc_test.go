package rtc_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/engine/sweep"
	"github.com/hiploader/hiploader/internal/sys/toolkit/toolkittest"
)

var (
	sm90   = driver.Target{Backend: driver.NVIDIA, Arch: "sm_90"}
	gfx942 = driver.Target{Backend: driver.AMD, Arch: "gfx942"}
)

type testCompiler struct{ target driver.Target }

func newCompiler(t testing.TB, target driver.Target) testCompiler {
	lacks, _ := compile.Lacks(target)
	toolkittest.Need(t, lacks)
	return testCompiler{target}
}

func (c testCompiler) Compile(ctx context.Context, program driver.Program) (compile.Result, error) {
	return compile.Toolchain{}.Program(ctx, c.target, program)
}

func eachTarget(t *testing.T, targets []driver.Target, test func(*testing.T, testCompiler)) {
	for _, target := range targets {
		t.Run(target.Arch, func(t *testing.T) {
			t.Parallel()
			test(t, newCompiler(t, target))
		})
	}
}

func eachCompiler(t *testing.T, test func(*testing.T, testCompiler)) {
	eachTarget(t, []driver.Target{sm90, gfx942}, test)
}

func (c testCompiler) object(t *testing.T, program driver.Program) *codeobject.Object {
	t.Helper()
	output, err := c.Compile(t.Context(), program)
	require.NoError(t, err)
	assert.Empty(t, output.Log)
	file, err := codeobject.Read(output.Image)
	require.NoError(t, err)
	return &file.Objects[0]
}

func (c testCompiler) failure(t *testing.T, program driver.Program) *driver.CompileError {
	t.Helper()
	_, err := c.Compile(t.Context(), program)
	var failure *driver.CompileError
	require.ErrorAs(t, err, &failure)
	return failure
}

func testdata(t *testing.T, name string) string {
	text, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	return string(text)
}

// declaration is a kernel's parameters as C++ would list them.
func declaration(t *testing.T, object *codeobject.Object, name string) string {
	t.Helper()
	kernel, err := object.Kernel(name)
	require.NoError(t, err)
	var types []string
	for _, param := range kernel.Params {
		types = append(types, param.Spelling)
	}
	return strings.Join(types, ", ")
}

var allTargets = []driver.Target{
	sm90, {Backend: driver.NVIDIA, Arch: "compute_90"},
	gfx942, {Backend: driver.AMD, Arch: "gfx90a:sramecc+:xnack-"}, {Backend: driver.AMD, Arch: "gfx1100"},
}

func TestScenarioKernels(t *testing.T) {
	eachTarget(t, allTargets, func(t *testing.T, c testCompiler) {
		names := []string{"&f1", "N1::N2::f2", "f3<int>", "f3< unsigned long >", "f3<int>", "&V1", "N1::N2::V2"}
		object := c.object(t, driver.Program{Source: testdata(t, "scenarios.hip"), Names: names})
		assert.Equal(t, c.target.Arch, object.Arch)
		assert.Len(t, object.Kernels, 11)
		assert.Equal(t, "_Z2f3ImEvPi", object.Names["f3< unsigned long >"])
		assert.Equal(t, "int*", declaration(t, object, "f1"))
		assert.Equal(t, "float*, const float*, const float*", declaration(t, object, "mul"))
		assert.Equal(t, "unsigned char, int*, int, Pair, unsigned short", declaration(t, object, "padded"))
		assert.ElementsMatch(t, []codeobject.Global{{Name: "V1", Label: "V1", Size: 4}, {Name: "_ZN2N12N22V2E", Label: "N1::N2::V2", Size: 4}}, object.Globals)

		padded, err := object.Kernel("padded")
		require.NoError(t, err)
		var layout [][2]int
		for _, param := range padded.Params {
			layout = append(layout, [2]int{param.Offset, param.Size})
		}
		assert.Equal(t, [][2]int{{0, 1}, {8, 8}, {16, 4}, {24, 16}, {40, 2}}, layout)
	})
}

func TestOneSourceCompilesEverywhere(t *testing.T) {
	eachTarget(t, []driver.Target{sm90, gfx942, allTargets[4]}, func(t *testing.T, c testCompiler) {
		for _, options := range [][]string{nil, {"-DWITH_INCLUDES", "-D__HIPRTC_PTRDIFF_T_IS_LONG_LONG__=1"}} {
			object := c.object(t, driver.Program{Source: testdata(t, "portable.hip"), Options: options})
			assert.Contains(t, declaration(t, object, "mixed"), "__half*, float*")
			assert.Empty(t, object.Globals)
		}
	})
}

func TestPtrdiff(t *testing.T) {
	eachCompiler(t, func(t *testing.T, c testCompiler) {
		for value, want := range map[string]string{"0": "long", "1": "long long"} {
			program := driver.Program{Source: `__global__ void k(ptrdiff_t) {}`, Options: []string{"-D__HIPRTC_PTRDIFF_T_IS_LONG_LONG__=" + value}}
			assert.Equal(t, want, declaration(t, c.object(t, program), "k"))
		}
	})
}

func TestTypesOfExternCKernels(t *testing.T) {
	sources := map[string]string{
		"in a block":       `extern "C" { __global__ void __launch_bounds__((32) * 2) k(double* __restrict__ p, const unsigned n) {} }`,
		"made by a macro":  "#define MAKE(name, T) extern \"C\" __global__ void name(T* p, unsigned n) {}\nMAKE(k, double)",
		"in a namespace":   `namespace a { namespace b { using real = double; extern "C" __global__ void k(real* p, unsigned n) {} } }`,
		"with an overload": `__device__ int k(int n) { return n; } extern "C" __global__ void k(double* p, unsigned n) {}`,
		"beside wrong guesses": `
			#if 0
			extern "C" __global__ void absent(int) {}
			#endif
			// __global__ void table(
			__device__ int table[2];
			template <class T> __global__ void generic(T) {}
			extern "C" __global__ void k(double* p, unsigned n) {}`,
	}
	eachCompiler(t, func(t *testing.T, c testCompiler) {
		for name, source := range sources {
			assert.Equal(t, "double*, unsigned int", declaration(t, c.object(t, driver.Program{Source: source}), "k"), name)
		}
		old := driver.Program{Source: sources["in a block"], Options: []string{"-std=c++11"}}
		assert.Equal(t, "double*, unsigned int", declaration(t, c.object(t, old), "k"), "C++11")
	})
}

func TestDependentTypesAreResolved(t *testing.T) {
	eachCompiler(t, func(t *testing.T, c testCompiler) {
		object := c.object(t, driver.Program{
			Source: `template <class T> struct Wide { using type = double; };
				template <class T, int N> __device__ T table[N];
				template <class T, int N> __global__ void k(typename Wide<T>::type x, T* p) { *p = x + table<T, N>[0]; }`,
			Names: []string{"k<float, 1 + 2>", "&table<float, 3>"},
		})
		assert.Equal(t, "double, float*", declaration(t, object, "k<float,1+2>"))
		table, err := object.Global("table<float,3>")
		require.NoError(t, err)
		assert.Equal(t, 12, table.Size)
	})
}

func TestLogNamesTheUsersFileAndLine(t *testing.T) {
	eachCompiler(t, func(t *testing.T, c testCompiler) {
		log := c.failure(t, driver.Program{
			File:    "my dir/saxpy.hip",
			Source:  "\ufeff#include \"lib/util.h\"\r\nextern \"C\" __global__ void k(int* p) {\r\n  *p = missing;\r\n",
			Headers: map[string]string{"lib/util.h": "\n__device__ int f() { return absent; }\n"},
		}).Log
		assert.Regexp(t, `(?m)^my dir/saxpy\.hip[(:]3\b.*missing`, log)
		assert.Regexp(t, `(?m)^lib/util\.h[(:]2\b.*absent`, log)
		assert.NotContains(t, log, "hiploader")

		output, err := c.Compile(t.Context(), driver.Program{Source: "\n#warning look\n"})
		require.NoError(t, err)
		assert.Regexp(t, `source\.hip[(:]2\b.*look`, output.Log)
	})
}

func writeFiles(t *testing.T, dir string, files map[string]string) {
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
}

func TestHeadersWithByteOrderMarks(t *testing.T) {
	eachCompiler(t, func(t *testing.T, c testCompiler) {
		dir := t.TempDir()
		writeFiles(t, dir, map[string]string{
			"lib/outer.h": "\ufeff#include \"inner.h\"\r\n#include \"../plain.h\"\r\n",
			"lib/inner.h": "\ufeff#pragma once\r\nstruct Inner {};",
			"plain.h":     "#include <lib/inner.h>\n#warning look\n",
			"inner.h":     "struct Other {};",
		})
		output, err := c.Compile(t.Context(), driver.Program{
			File:    dir + "/k.hip",
			Source:  "#include \"lib/outer.h\"\n#include \"inner.h\"\n#include \"memory.h\"\n__global__ void k(Inner, Other, Held) {}",
			Headers: map[string]string{"memory.h": "\ufeffstruct Held {};"},
			Options: []string{"-I" + dir},
		})
		require.NoError(t, err)
		assert.Regexp(t, `plain\.h[(:]2\b`, output.Log)
		assert.Subset(t, output.Read, []string{dir + "/lib/outer.h", dir + "/lib/inner.h", dir + "/inner.h"})
	})
}

func TestReadListsTheHeadersReallyRead(t *testing.T) {
	eachCompiler(t, func(t *testing.T, c testCompiler) {
		dir := filepath.Join(t.TempDir(), "with space")
		files := map[string]string{
			"src/beside.h":      "#define NAME <by_macro.h>\n#include NAME\n",
			"src/memory.h":      "#error the header in memory comes first\n",
			"src/unused.h":      "",
			"inc/by_macro.h":    "#include \"deep/nested.h\"\n",
			"inc/deep/nested.h": "#include \"last.h\"\n",
			"inc/deep/last.h":   "",
		}
		writeFiles(t, dir, files)
		output, err := c.Compile(t.Context(), driver.Program{
			File:    dir + "/src/k.hip",
			Source:  "#include \"beside.h\"\n#include \"memory.h\"\n#if 0\n#include \"unused.h\"\n#endif\n",
			Headers: map[string]string{"memory.h": ""},
			Options: []string{"-I", dir + "/inc"},
		})
		require.NoError(t, err)
		assert.ElementsMatch(t, []string{dir + "/src/beside.h", dir + "/inc/by_macro.h", dir + "/inc/deep/nested.h", dir + "/inc/deep/last.h"}, output.Read)
	})
}

func TestOptionsOfEitherVendor(t *testing.T) {
	eachCompiler(t, func(t *testing.T, c testCompiler) {
		program := driver.Program{
			Source: `static_assert(A == 1 && B == 2 && __cplusplus > 201703L, "");
				static_assert(sizeof(T) == 2 && TWICE(FORCED) == 6, "");
				#ifdef C
				#error
				#endif
				__global__ void k(float* p) { p[0] = p[1] * p[2] + p[3]; }`,
			Headers: map[string]string{"forced.h": "#define FORCED 3"},
			Options: []string{"-DA", "-DT=short", "-DTWICE(x)=2 * x", "-include", "forced.h", "-D", "B=2", "--define-macro=C", "-UC", "-O2", "--std", "c++20", "-Wall", "--restrict", "-munsafe-fp-atomics",
				"--offload-arch=gfx90a", "--gpu-architecture=compute_80"},
		}
		fused := c.object(t, program)
		assert.Contains(t, []string{"gfx90a", "compute_80"}, fused.Arch)
		program.Options = append(program.Options, "--fmad=false")
		if separate := c.object(t, program); c.target == sm90 {
			assert.Contains(t, string(fused.Image), "fma.rn")
			assert.NotContains(t, string(separate.Image), "fma.rn")
		}
	})
}

func TestBadInput(t *testing.T) {
	const source = "__global__ void k() {}"
	eachCompiler(t, func(t *testing.T, c testCompiler) {
		unknown := map[driver.Target]string{sm90: "sm_999", gfx942: "gfx9999"}[c.target]
		for want, program := range map[string]driver.Program{
			"--no-such-option":                    {Source: source, Options: []string{"--no-such-option"}},
			"does not know the target " + unknown: {Source: source, Options: []string{"--offload-arch=" + unknown}},
			`"banana" is not a target`:            {Source: source, Options: []string{"-arch=banana"}},
			"-I needs a value":                    {Source: source, Options: []string{"-I"}},
			"has to be linked":                    {Source: source, Options: []string{"-fgpu-rdc"}},
			"nothing":                             {Source: source, Names: []string{"nothing<int>"}},
			"stray":                               {Source: "@ stray\ntemplate <class T> __global__ void k(T) {}", Names: []string{"k<int>"}},
			"empty":                               {Source: source, Names: []string{" "}},
			"NUL":                                 {Source: source + "\x00 junk"},
			"must be relative":                    {Source: source, Headers: map[string]string{"../x.h": ""}},
		} {
			failure := c.failure(t, program)
			assert.Contains(t, failure.Error(), want)
			assert.NotContains(t, failure.Error(), os.TempDir()+"/hiploader")
		}
		assert.Empty(t, c.object(t, driver.Program{}).Kernels)
	})
}

func TestCrashIsAnError(t *testing.T) {
	failure := newCompiler(t, gfx942).failure(t, driver.Program{Source: "#pragma clang __debug crash\n"})
	assert.Contains(t, failure.Message, "crashed with SIG")
	assert.NotContains(t, failure.Log, "goroutine")
}

func BenchmarkCompile(b *testing.B) {
	program := driver.Program{Source: `extern "C" __global__ void scale(float* x, float a) { x[threadIdx.x] *= a; }`}
	for _, target := range []driver.Target{sm90, gfx942} {
		b.Run(target.Arch, func(b *testing.B) {
			for c := newCompiler(b, target); b.Loop(); {
				_, err := c.Compile(b.Context(), program)
				require.NoError(b, err)
			}
		})
	}
}

func TestRedefiningAnOptionsMacroIsLogged(t *testing.T) {
	eachCompiler(t, func(t *testing.T, c testCompiler) {
		program := driver.Program{Source: "#define TILE 4\n#undef NAMED\n#define NAMED 4\ntemplate <int N> __global__ void k() { static_assert(N == 4); }", Names: []string{"k<NAMED>"}}
		program.Options = []string{"-DTILE=8", "-DOTHER=1", "-DNAMED=8"}
		output, err := c.Compile(t.Context(), program)
		require.NoError(t, err)
		require.ErrorContains(t, sweep.RefuseRedefined([]string{"TILE"}, output.Log), "TILE is swept")
		require.NoError(t, sweep.RefuseRedefined([]string{"OTHER"}, output.Log))
	})
}
