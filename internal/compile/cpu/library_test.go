package cpu_test

import (
	"context"
	"debug/elf"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ebitengine/purego"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	compiler "github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/guest/capi"
	"github.com/hiploader/hiploader/internal/sys/dl"
	"github.com/hiploader/hiploader/internal/sys/toolkit/toolkittest"
)

func TestMain(m *testing.M) {
	capi.Install(func() (*hip.Device, error) { return hip.Open(context.Background(), hip.Config{Backend: driver.CPU}) }, func(string) {}, nil)
	os.Exit(m.Run())
}

func buildLibrary(t *testing.T, library driver.Library, path string) compiler.Result {
	output, err := compiler.Toolchain{}.Library(t.Context(), target, library)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, output.Image, 0o700))
	return output
}

func call(t *testing.T, path, symbol string) int32 {
	library, err := dl.Open(path, dl.Now)
	require.NoError(t, err)
	function, err := library.Symbol(symbol)
	require.NoError(t, err)
	result, _, _ := purego.SyscallN(function)
	require.NoError(t, library.Close())
	assert.False(t, dl.IsLoaded(path), "dlclose should unload it")
	return int32(result)
}

func TestLibraryOfSeveralSources(t *testing.T) {
	library := driver.Library{LinkOptions: []string{"-lcudart", "-lm"}}
	for _, name := range []string{"launches.cu", "other.cpp", "plain.c"} {
		library.Files = append(library.Files, driver.SourceFile{Path: "testdata/library/" + name, Text: testdata(t, "library/"+name)})
	}
	toolkittest.EachCompiler(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "library.so")
		output := buildLibrary(t, library, path)
		assert.Empty(t, output.Log)
		assert.Zero(t, call(t, path, "check"))

		file, err := codeobject.Read(output.Image)
		require.NoError(t, err)
		assert.Equal(t, codeobject.FormatLibrary, file.Format)
		assert.Contains(t, file.Exports, "check")
		require.Len(t, file.Objects, 1)
		assert.Len(t, file.Objects[0].Kernels, 9)
		assert.Equal(t, []codeobject.Global{{Name: "answer", Label: "answer", Size: 4}}, file.Objects[0].Globals)
	})
}

func TestAMDDialect(t *testing.T) {
	toolkittest.EachCompiler(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "library.so")
		output := buildLibrary(t, driver.Library{Files: []driver.SourceFile{{Path: "ported.cu", Text: testdata(t, "amd.hip")}}}, path)
		assert.Empty(t, output.Log)
		assert.Zero(t, call(t, path, "check"))
	})
}

func TestErrorsAreThoseOfTheSourcesDialect(t *testing.T) {
	dev := open(t)
	for _, value := range []string{"float2(1, 2)", "{0}"} {
		_, err := dev.Compile(t.Context(), hip.Program{Source: "__global__ void k(float2* p) { float2 v = " + value + "; p->misspelt = v.x; }"})
		var failure *driver.CompileError
		require.ErrorAs(t, err, &failure)
		assert.Contains(t, failure.Log, "misspelt")
		assert.Equal(t, 1, strings.Count(failure.Log, "error: "), failure.Log)
	}
}

func TestPlainLibraryFindsWhatItWasLinkedWith(t *testing.T) {
	folder := t.TempDir()
	dependency, path := filepath.Join(folder, "libseven.so"), filepath.Join(t.TempDir(), "user.so")
	buildLibrary(t, driver.Library{Files: []driver.SourceFile{{Path: "seven.c", Text: "int seven(void) { return 7; }"}}}, dependency)
	output := buildLibrary(t, driver.Library{
		Files: []driver.SourceFile{{Path: "user.cc", Text: "#include <hip/hip_runtime.h>\n#include <cassert>\n" +
			`extern "C" { int seven(); int f() { assert(seven()); return seven(); } }`}},
		LinkOptions: []string{"-L" + folder, "-l", "seven"},
	}, path)
	assert.Contains(t, output.Read, dependency)
	assert.EqualValues(t, 7, call(t, path, "f"))

	file, err := elf.Open(path)
	require.NoError(t, err)
	defer file.Close()
	assert.NotNil(t, file.Section(".debug_line"))
	assert.Nil(t, file.Section(codeobject.CPUSection))
}

func TestHostCodeIsOptimisedOnlyBesideHIP(t *testing.T) {
	plain := driver.SourceFile{Path: "plain.cpp", Text: `extern "C" int optimised() { int x = 1; return __builtin_constant_p(x); }`}
	host := driver.SourceFile{Path: "host.cpp", Text: "#include <hip/hip_runtime.h>"}
	for want, files := range [][]driver.SourceFile{{plain}, {plain, host}} {
		path := filepath.Join(t.TempDir(), "library.so")
		buildLibrary(t, driver.Library{Files: files}, path)
		assert.EqualValues(t, want, call(t, path, "optimised"))
	}
}
