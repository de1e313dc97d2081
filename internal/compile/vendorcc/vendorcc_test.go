package vendorcc_test

import (
	"bytes"
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/compile/vendorcc"
	"github.com/hiploader/hiploader/internal/sys/toolkit/toolkittest"
)

// eachVendor needs compilers, and no GPU.
func eachVendor(t *testing.T, test func(*testing.T, driver.Target)) {
	for _, target := range []driver.Target{{Backend: driver.NVIDIA, Arch: "sm_90"}, {Backend: driver.AMD, Arch: "gfx90a"}} {
		t.Run(string(target.Backend), func(t *testing.T) {
			_, err := vendorcc.NewLibrary(target)
			if err != nil && target.Backend == driver.AMD {
				t.Skip(err) // ROCm's libraries can be had without hipcc, and CI has only those
			}
			toolkittest.Need(t, err)
			test(t, target)
		})
	}
}

func write(t *testing.T, path, text string) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func archive(t *testing.T, folder, source string) string {
	object, library := filepath.Join(folder, "part.o"), filepath.Join(folder, "libpart.a")
	for _, command := range [][]string{{"cc", "-fPIC", "-c", write(t, filepath.Join(folder, "part.c"), source), "-o", object}, {"ar", "rc", library, object}} {
		log, err := exec.Command(command[0], command[1:]...).CombinedOutput()
		require.NoError(t, err, "%s", log)
	}
	return library
}

const kernelSource = `#include "beside.h"
#include <far.h>
template <class T> __global__ void scale(T* x) { *x *= BESIDE + FAR; }
template <class T> T& counter() { static T count; return count; }
extern "C" int fromC();
extern "C" int fromArchive();
extern "C" const char* text() { return TEXT; }
extern "C" int run(float* x) { hipLaunchKernelGGL(scale<float>, 1, 1, 0, 0, x); return counter<int>()++ + fromC() + fromArchive(); }
`

func TestLibraryOfSeveralSourcesInAnOddFolder(t *testing.T) {
	eachVendor(t, func(t *testing.T, target driver.Target) {
		folder := filepath.Join(t.TempDir(), "a b,$(false)'`")
		beside := write(t, filepath.Join(folder, "beside.h"), "#define BESIDE 1\r\n")
		far := write(t, filepath.Join(folder, "far", "far.h"), "#define FAR 2\n")
		static := archive(t, folder, "int fromArchive(void) { return 1; }")
		const text = "one, $HOME `two`"
		output, err := compile.Toolchain{}.Library(t.Context(), target, driver.Library{
			Files: []driver.SourceFile{
				{Path: filepath.Join(folder, "scale.hip"), Text: kernelSource},
				{Path: "plain.c", Text: "int fromC(void) { int class = 1; return class; }"},
			},
			Options:     []string{"-I", filepath.Dir(far), `-DTEXT="` + text + `"`, "--fmad=false", "-O3", "-std=c++17"},
			LinkOptions: []string{"-L" + folder, "-lpart"},
		})
		require.NoError(t, err)
		assert.Empty(t, output.Log)
		assert.Subset(t, output.Read, []string{beside, far, static})
		for _, path := range output.Read {
			assert.FileExists(t, path)
		}
		assert.True(t, bytes.Contains(output.Image, []byte(text)), "the macro's text changed")

		file, err := codeobject.Read(output.Image)
		require.NoError(t, err)
		assert.Subset(t, file.Exports, []string{"run", "fromC", "fromArchive"})
		object, err := file.For(target)
		require.NoError(t, err)
		_, err = object.Kernel("scale<float>")
		require.NoError(t, err)

		library, err := elf.NewFile(bytes.NewReader(output.Image))
		require.NoError(t, err)
		symbols, err := library.DynamicSymbols()
		require.NoError(t, err)
		for _, symbol := range symbols {
			const gnuUnique = elf.STB_LOOS
			assert.NotEqual(t, gnuUnique, elf.ST_BIND(symbol.Info), "%s would keep dlclose from unloading the library", symbol.Name)
		}
	})
}

func TestDeviceCodeLinkedAcrossSources(t *testing.T) {
	eachVendor(t, func(t *testing.T, target driver.Target) {
		_, err := compile.Toolchain{}.Library(t.Context(), target, driver.Library{Options: []string{"-fgpu-rdc"}, Files: []driver.SourceFile{
			{Path: "a.hip", Text: "__device__ int value();\n__global__ void k(int* x) { *x = value(); }"},
			{Path: "b.hip", Text: "__device__ int value() { return 1; }"},
		}})
		require.NoError(t, err)
	})
}

func TestHIPMacrosTellDeviceCodeFromHostCode(t *testing.T) {
	eachVendor(t, func(t *testing.T, target driver.Target) {
		_, err := compile.Toolchain{}.Library(t.Context(), target, driver.Library{Files: []driver.SourceFile{{Path: "both.hip", Text: `
			__device__ long long onDevice() { return __clock64(); }
			__host__ __device__ long long now() {
			#ifdef __HIP_DEVICE_COMPILE__
				static_assert(__HIP_ARCH_HAS_WARP_SHUFFLE__);
				return onDevice();
			#else
				static_assert(!__HIP_ARCH_HAS_WARP_SHUFFLE__);
				throw 1;
			#endif
			}
			__global__ void k(long long* x) { *x = now(); }`}}})
		require.NoError(t, err)
	})
}

func TestErrorsNameTheirCause(t *testing.T) {
	eachVendor(t, func(t *testing.T, target driver.Target) {
		fine := []driver.SourceFile{{Path: "fine.c", Text: "int fine;"}}
		for want, library := range map[string]driver.Library{
			`mine\.hip[:(]2.*absent`: {Files: []driver.SourceFile{{Path: "mine.hip", Text: "\n__global__ void k() { absent(); }"}}},
			`-labsent`:               {Files: fine, LinkOptions: []string{"-labsent"}},
			`z80 is not a target`:    {Files: fine, Options: []string{"--offload-arch=z80"}},
			`-I needs a value`:       {Files: fine, Options: []string{"-I"}},
		} {
			_, err := compile.Toolchain{}.Library(t.Context(), target, library)
			var failure *driver.CompileError
			require.ErrorAs(t, err, &failure)
			assert.Regexp(t, want, err.Error())
		}
	})
}

func TestADeviceLambdaThatAMacroHides(t *testing.T) {
	const source = `#define ON_DEVICE __device__
template <class F> __global__ void apply(F f) { f(); }
extern "C" void run(int* x) { apply<<<1, 1>>>([=] ON_DEVICE { *x = 1; }); }
`
	eachVendor(t, func(t *testing.T, target driver.Target) {
		output, err := compile.Toolchain{}.Library(t.Context(), target, driver.Library{Files: []driver.SourceFile{{Path: "lambda.hip", Text: source}}})
		require.NoError(t, err)
		assert.NotContains(t, output.Log, "error")
	})
}
