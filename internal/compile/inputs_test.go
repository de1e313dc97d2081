package compile

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sys/toolkit/toolkittest"
)

func TestAChangedAssemblerInputGivesNewCode(t *testing.T) {
	check := func(t *testing.T, source func(path string) string, build func(Toolchain, string) (Result, error)) {
		dir := t.TempDir()
		tools := Toolchain{CacheDir: t.TempDir()}
		tools.Sandbox.Read = []string{dir}
		for _, marker := range []string{"first marker", "other marker"} {
			result, err := build(tools, source(put(t, dir+"/my data.s", `.ascii "`+marker+`"`+"\n")))
			requireCompiled(t, err)
			require.True(t, strings.Contains(string(result.Image), marker), "the image lacks the %s", marker)
		}
	}
	include := func(path string) string { return strings.Replace(incbin(path), "incbin", "include", 1) }
	library := func(t *testing.T, target driver.Target) func(Toolchain, string) (Result, error) {
		return func(tools Toolchain, source string) (Result, error) {
			return tools.Library(t.Context(), target, oneFile("a.c", source))
		}
	}
	program := func(t *testing.T, target driver.Target) func(Toolchain, string) (Result, error) {
		return func(tools Toolchain, source string) (Result, error) {
			return tools.Program(t.Context(), target, driver.Program{Source: source})
		}
	}
	toolkittest.EachCompiler(t, func(t *testing.T) {
		check(t, incbin, program(t, cpuTarget))
		check(t, include, library(t, cpuTarget))
	})
	t.Run("nvcc", func(t *testing.T) { check(t, incbin, library(t, targets[1])) })
	t.Run("hiprtc", func(t *testing.T) {
		inKernel := func(path string) string { return "__global__ void k() {" + incbin(path) + "}" }
		check(t, inKernel, program(t, targets[2]))
	})
	t.Run("#embed", func(t *testing.T) {
		build := program(t, targets[2])
		if _, err := build(Toolchain{}, "#ifndef __has_embed\n#error no embed\n#endif"); err != nil {
			t.Skip("no hiprtc with #embed:", err)
		}
		check(t, func(path string) string { return "__device__ char data[] = {\n#embed \"" + path + "\"\n};" }, build)
	})
}

func TestExtensionsInUpperCase(t *testing.T) {
	library := driver.Library{Files: []driver.SourceFile{
		{Path: "UP.HIP", Text: "__global__ void a(int* p) { *p = threadIdx.x; hipError_t unused; }"},
		{Path: "UP.CU", Text: "__global__ void b(int* p) { *p = threadIdx.x; cudaError_t unused; }"},
		{Path: "UP.C", Text: "class MeansCPlusPlus {};"},
	}}
	for _, target := range targets[:2] {
		_, err := Toolchain{}.Library(t.Context(), target, library)
		requireCompiled(t, err)
	}
}

func TestAHeaderInUTF16IsNamedAsTheCause(t *testing.T) {
	for i, target := range targets {
		encoding := unicode.UTF16([]unicode.Endianness{unicode.LittleEndian, unicode.BigEndian}[i/2], unicode.UseBOM)
		text, err := encoding.NewEncoder().String("// Settings\r\n#define N 3\r\nconst int n = N;\r\n")
		require.NoError(t, err)
		header := put(t, filepath.Join(t.TempDir(), "my (wide) header.h"), text)
		_, err = Toolchain{}.Program(t.Context(), target, driver.Program{
			File: filepath.Dir(header) + "/a.hip", Source: "#include \"my (wide) header.h\"\n__global__ void k(int* p) { *p = n; }",
		})
		if !assert.EqualError(t, err, header+" is saved as UTF-16, which the compiler cannot read: save it as UTF-8") {
			requireCompiled(t, err)
		}
	}
}

func TestErrorsOnTheCPUGiveNoWrongColumn(t *testing.T) {
	const source = "__global__ void k(int* p) {     p[0] = missing; }\n"
	path := put(t, filepath.Join(t.TempDir(), "a.hip"), source)
	toolkittest.EachCompiler(t, func(t *testing.T) {
		_, err := Toolchain{}.Program(t.Context(), cpuTarget, driver.Program{File: path, Source: source})
		require.ErrorContains(t, err, "a.hip:1: error: ")
		assert.NotContains(t, err.Error(), "^")
	})
}
