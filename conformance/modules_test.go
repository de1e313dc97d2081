package conformance

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host"
)

const answerSource = `extern "C" __global__ void answer(int* out) { *out = 42; }`

// resultOf runs one thread of a kernel whose only parameter is where to put an int.
func resultOf(t *testing.T, dev *hip.Device, module *hip.Module, name string) int32 {
	t.Helper()
	out := upload(t, dev, []int32{-1})
	require.NoError(t, kernel(t, module, name).Launch(one, out))
	return download(t, out)[0]
}

func TestEveryWayToLoad(t *testing.T) {
	each(t, func(t *testing.T, dev *hip.Device) {
		const source = `template <int N> __global__ void answer(int* out) { *out = N; }`
		code := must(dev.Compile(t.Context(), hip.Program{Source: source, Names: []string{"answer<6 * 7>"}}))(t)
		path := filepath.Join(t.TempDir(), "an answer.co")
		require.NoError(t, os.WriteFile(path, code.Image, 0o600))
		bundle := must(codeobject.Bundle(code.Image))(t)

		modules := []*hip.Module{
			must(dev.Load(t.Context(), code))(t),
			must(dev.LoadFile(t.Context(), path))(t),
			must(dev.LoadBytes(t.Context(), code.Image))(t),
			must(dev.LoadBytes(t.Context(), bundle))(t),
		}
		clear(code.Image)
		clear(bundle)
		require.NoError(t, os.Remove(path))
		for _, module := range modules {
			assert.EqualValues(t, 42, resultOf(t, dev, module, "answer<6*7>"))
			require.NoError(t, module.Unload(t.Context()))
		}
	})
}

func TestWhatCannotBeLoaded(t *testing.T) {
	each(t, func(t *testing.T, dev *hip.Device) {
		image := must(dev.Compile(t.Context(), hip.Program{Source: answerSource}))(t).Image
		for _, bad := range [][]byte{nil, []byte(answerSource), image[:len(image)/2], image[:len(image)-1]} {
			_, err := dev.LoadBytes(t.Context(), bad)
			assert.ErrorIs(t, err, driver.InvalidImage)
		}
		_, err := dev.LoadFile(t.Context(), filepath.Join(t.TempDir(), "absent.co"))
		assert.ErrorIs(t, err, driver.FileNotFound)

		_, err = dev.LoadBytes(t.Context(), []byte(".version 9.0\n.target sm_990\n.entry k() { ret; }"))
		assert.ErrorIs(t, err, driver.NoBinaryForDevice)
		assert.ErrorContains(t, err, "compute_990")
		assert.ErrorContains(t, err, dev.Info().Arch)
	})
}

func TestAModuleIsALibraryOfKernels(t *testing.T) {
	operations := []struct {
		name, operator string
		want           []float32
	}{{"add", "+", []float32{2.5, 6}}, {"sub", "-", []float32{1.5, 2}}, {"mul", "*", []float32{1, 8}}}

	each(t, func(t *testing.T, dev *hip.Device) {
		stream := newStream(t, dev)
		out, a, b := upload(t, dev, []float32{0, 0}), upload(t, dev, []float32{2, 4}), upload(t, dev, []float32{0.5, 2})
		source, names := "__device__ float helper(float x) { return x; }\n", []string{}
		for _, op := range operations {
			source += fmt.Sprintf(`extern "C" __global__ void %s(float* out, float* a, float* b) {
				out[threadIdx.x] = helper(a[threadIdx.x]) %s b[threadIdx.x];
			}`+"\n", op.name, op.operator)
			names = append(names, op.name)
			module := load(t, dev, source)

			var listed []string
			for _, description := range module.Kernels() {
				listed = append(listed, description.Label)
			}
			assert.ElementsMatch(t, names, listed)
			_, err := module.Kernel("helper")
			assert.ErrorIs(t, err, driver.NotFound)
			assert.ErrorContains(t, err, op.name)

			newest := kernel(t, module, op.name)
			require.NoError(t, newest.Launch(hip.Over(2, 2).On(stream), out, a, b))
			require.NoError(t, module.Unload(t.Context()))
			assert.Equal(t, op.want, download(t, out))
			assert.ErrorIs(t, newest.Launch(one, out, a, b), driver.InvalidHandle)
			_, err = module.Kernel(op.name)
			assert.ErrorIs(t, err, driver.InvalidHandle)
		}
	})
}

func TestNameExpressions(t *testing.T) {
	const source = `
		__device__ int V1;
		static __global__ void f1(int* out) { *out = 10 + V1; }
		namespace N1 { namespace N2 {
		__constant__ int V2;
		__global__ void f2(int* out) { *out = 20 + V2; }
		}}
		template <class T> __global__ void f3(int* out) { *out = sizeof(T); }`
	each(t, func(t *testing.T, dev *hip.Device) {
		module := load(t, dev, source, "&f1", "N1::N2::f2", "f3<int>", "f3<double>", "f3<unsigned short>", "&V1", "&N1::N2::V2")
		for name, value := range map[string]int32{"&V1": 100, "N1 :: N2 :: V2": 200} {
			require.NoError(t, must(hip.Global[int32](module, name))(t).Upload(t.Context(), []int32{value}))
		}
		for name, want := range map[string]int32{
			"&f1": 110, "f1": 110, "N1::N2::f2": 220, "& N1::N2::f2": 220,
			"f3<int>": 4, "&f3< int >": 4, "_Z2f3IiEvPi": 4, "f3<double>": 8, "f3<short unsigned int>": 2,
		} {
			assert.Equal(t, want, resultOf(t, dev, module, name), name)
		}
		_, err := module.Kernel("f3<float>")
		assert.ErrorContains(t, err, "f3<double>")
		_, err = hip.Global[int32](module, "f1")
		assert.ErrorIs(t, err, driver.NotFound)

		_, err = dev.Compile(t.Context(), hip.Program{Source: source, Names: []string{"f4<int>"}})
		assert.ErrorAs(t, err, new(*hip.CompileError))
		assert.ErrorContains(t, err, "f4")
	})
}

func TestEachModuleHasItsOwnGlobals(t *testing.T) {
	const source = `
		__constant__ int steps[3] = {1, 2, 3};
		__device__ int total = 1000;
		extern "C" __global__ void advance(int* out) { *out = total += steps[0] + steps[1] + steps[2]; }`
	each(t, func(t *testing.T, dev *hip.Device) {
		first, second := load(t, dev, source), load(t, dev, source)
		steps := must(hip.Global[int32](first, "steps"))(t)
		assert.Equal(t, []int32{1, 2, 3}, download(t, steps))
		require.NoError(t, steps.Upload(t.Context(), []int32{10, 20, 30}))
		assert.EqualValues(t, 1060, resultOf(t, dev, first, "advance"))
		assert.EqualValues(t, 1006, resultOf(t, dev, second, "advance"))
		assert.Equal(t, []int32{1060}, download(t, must(hip.Global[int32](first, "total"))(t)))

		require.NoError(t, first.Unload(t.Context()))
		_, err := steps.Download(t.Context())
		assert.Error(t, err)
		assert.EqualValues(t, 1006, resultOf(t, dev, load(t, dev, source), "advance"))
	})
}

func TestOptionsAndHeaders(t *testing.T) {
	each(t, func(t *testing.T, dev *hip.Device) {
		dir := t.TempDir()
		program := hip.Program{
			Source: `#include "memory/a.h"
				#include <disk.h>
				static_assert(__cplusplus > 201703L, "-std");
				extern "C" __global__ void sum(T* out) { *out = IN_MEMORY + ON_DISK + DEFINED; }`,
			Headers: map[string]string{"memory/a.h": `#include "b.h"`, "memory/b.h": "#define IN_MEMORY 100"},
			Options: []string{"-I", dir, "-DDEFINED=3", "-DT=int", "-O2", "-std=c++20", "--offload-arch=" + dev.Info().Arch, "--gpu-architecture=" + dev.Info().Arch},
		}
		for _, onDisk := range []int32{20, 50} {
			require.NoError(t, os.WriteFile(filepath.Join(dir, "disk.h"), fmt.Append(nil, "#define ON_DISK ", onDisk), 0o600))
			assert.Equal(t, 103+onDisk, resultOf(t, dev, loadProgram(t, dev, program), "sum"))
		}
	})
}

func TestFmadFalseRoundsTheProduct(t *testing.T) {
	each(t, func(t *testing.T, dev *hip.Device) {
		module := loadProgram(t, dev, hip.Program{
			Source:  `extern "C" __global__ void mad(float* x) { x[0] = x[0] * x[1] + x[2]; }`,
			Options: []string{"--fmad=false"},
		})
		const tiny = 1.0 / (1 << 13) // its square is lost beside 1, unless the operations are fused
		x := upload(t, dev, []float32{1 + tiny, 1 - tiny, -1})
		require.NoError(t, kernel(t, module, "mad").Launch(one, x))
		assert.Zero(t, download(t, x)[0])
	})
}

func TestTheLogNamesTheUsersFileAndLine(t *testing.T) {
	each(t, func(t *testing.T, dev *hip.Device) {
		_, err := dev.Compile(t.Context(), hip.Program{
			File:    "mine.hip",
			Source:  "#include \"util.h\"\n\n__global__ void k(int* p) { *p = missing; }\n",
			Headers: map[string]string{"util.h": "\n__device__ int f() { return absent; }\n"},
		})
		var failure *hip.CompileError
		require.ErrorAs(t, err, &failure)
		assert.Regexp(t, `(?m)^mine\.hip[(:]3\b.*missing`, failure.Log)
		assert.Regexp(t, `(?m)^util\.h[(:]2\b.*absent`, failure.Log)

		code := must(dev.Compile(t.Context(), hip.Program{File: "mine.hip", Source: "\n#warning look\n"}))(t)
		assert.Regexp(t, `mine\.hip[(:]2\b.*look`, code.Log)
	})
}

func TestHeadersAreOptional(t *testing.T) {
	const source = `extern "C" __global__ void widths(int* out) { *out = __half2float(__float2half(1000.f)) + 10 * sizeof(uint64_t) + sizeof(int16_t); }`
	each(t, func(t *testing.T, dev *hip.Device) {
		for _, includes := range []string{"", "#include <hip/hip_runtime.h>\n#include <hip/hip_fp16.h>\n#include <cstdint>\n"} {
			assert.EqualValues(t, 1082, resultOf(t, dev, load(t, dev, includes+source), "widths"))
		}
	})
}

func TestPtrdiffFollowsItsMacro(t *testing.T) {
	const source = `extern "C" __global__ void kind(int* out) {
		*out = __hip_internal::is_same<ptrdiff_t, long>::value + 2 * __hip_internal::is_same<ptrdiff_t, long long>::value;
	}`
	each(t, func(t *testing.T, dev *hip.Device) {
		for value, want := range []int32{1, 2} {
			options := []string{fmt.Sprint("-D__HIPRTC_PTRDIFF_T_IS_LONG_LONG__=", value)}
			assert.Equal(t, want, resultOf(t, dev, loadProgram(t, dev, hip.Program{Source: source, Options: options}), "kind"))
		}
	})
}

func TestPackedArguments(t *testing.T) {
	each(t, func(t *testing.T, dev *hip.Device) {
		store := kernel(t, load(t, dev, `extern "C" __global__ void store(float* out, float x) { *out = x; }`), "store")
		out := upload(t, dev, []float32{0})
		for size, fits := range map[int]bool{8: false, 11: false, 12: true, 16: true, 24: false} {
			packed := make([]byte, 24)
			binary.LittleEndian.PutUint64(packed, uint64(out.Ptr()))
			binary.LittleEndian.PutUint32(packed[8:], math.Float32bits(float32(size)))
			if err := store.LaunchPacked(one, packed[:size]); !fits {
				assert.ErrorIs(t, err, driver.InvalidValue, "%d bytes", size)
			} else if assert.NoError(t, err) {
				assert.Equal(t, []float32{float32(size)}, download(t, out))
			}
		}
	})
}

func TestKernelsMadeByMacrosAreChecked(t *testing.T) {
	const source = `
		#define SETTER(T) extern "C" __global__ void set_##T(T* out, T x) { *out = x; }
		SETTER(int) SETTER(float)`
	each(t, func(t *testing.T, dev *hip.Device) {
		set, ints := kernel(t, load(t, dev, source), "set_int"), upload(t, dev, []int32{0})
		assert.ErrorContains(t, set.Launch(one, ints, float32(1)), "argument 2: expected int")
		assert.ErrorContains(t, set.Launch(one, upload(t, dev, []float32{0}), int32(1)), "argument 1: expected int*")
	})
}

// footprint is what a process holds.
type footprint struct{ descriptors, mappings, residentBytes int }

func footprintOf(t *testing.T, pid int) (f footprint) {
	folder := fmt.Sprint("/proc/", pid)
	f.descriptors = len(must(os.ReadDir(folder + "/fd"))(t))
	f.mappings = strings.Count(string(must(os.ReadFile(folder+"/maps"))(t)), "\n")
	var size, pages int
	must(fmt.Sscan(string(must(os.ReadFile(folder+"/statm"))(t)), &size, &pages))(t)
	f.residentBytes = pages * os.Getpagesize()
	return f
}

func TestLoadingAndUnloadingLeaksNothing(t *testing.T) {
	const warmUp, rounds = 1000, 10000
	process := must(host.OpenProcess(t.Context(), host.Config{}))(t)
	defer process.Close()
	dev := process.Device
	code := must(dev.Compile(t.Context(), hip.Program{Source: answerSource + "\n__device__ int variable;"}))(t)
	out := must(hip.Alloc[int32](t.Context(), dev, 1))(t)
	after := func(rounds int) map[string]footprint {
		for range rounds {
			module := must(dev.Load(t.Context(), code))(t)
			must(hip.Global[int32](module, "variable"))(t)
			require.NoError(t, kernel(t, module, "answer").Launch(one, out))
			require.NoError(t, module.Unload(t.Context()))
		}
		debug.FreeOSMemory()
		return map[string]footprint{"host": footprintOf(t, os.Getpid()), "plugin": footprintOf(t, process.Pid())}
	}
	before := after(warmUp)
	for name, now := range after(rounds) {
		t.Logf("%s: %+v, then %+v", name, before[name], now)
		assert.LessOrEqual(t, now.descriptors, before[name].descriptors, name)
		assert.Less(t, now.mappings-before[name].mappings, 100, name)
		assert.Less(t, now.residentBytes-before[name].residentBytes, 8<<20, name)
	}
}

func BenchmarkCacheHitAndLoad(b *testing.B) {
	for _, placement := range placements {
		b.Run(placement.name, func(b *testing.B) {
			dev, program := must(placement.open())(b), hip.Program{Source: answerSource}
			must(dev.Compile(b.Context(), program))(b)
			for b.Loop() {
				module := must(dev.Load(b.Context(), must(dev.Compile(b.Context(), program))(b)))(b)
				must(module.Kernel("answer"))(b)
				require.NoError(b, module.Unload(b.Context()))
			}
		})
	}
}
