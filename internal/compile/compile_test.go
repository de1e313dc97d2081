package compile

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sys/toolkit/toolkittest"
)

var targets = []driver.Target{
	{Backend: driver.CPU, Arch: map[string]string{"amd64": "x86-64", "arm64": "aarch64"}[runtime.GOARCH], WarpSize: 32},
	{Backend: driver.NVIDIA, Arch: "sm_90"},
	{Backend: driver.AMD, Arch: "gfx942"},
}

func requireCompiled(t testing.TB, err error) {
	if errors.As(err, new(*driver.UnavailableError)) {
		toolkittest.Need(t, err)
	}
	require.NoError(t, err)
}

// Real toolkits' headers must not hold anything that keeps code out of the cache.
const withHeaders = `#include <hip/hip_runtime.h>
#include <hip/hip_fp16.h>
#include <hip/hip_cooperative_groups.h>
#include "value.h"
__global__ void answer(int* out) { *out = VALUE; }
`

func buildProgram(t *testing.T, tools Toolchain, target driver.Target, path string) (Result, error) {
	return tools.Program(t.Context(), target, driver.Program{Source: withHeaders, File: path})
}

func buildLibrary(t *testing.T, tools Toolchain, target driver.Target, path string) (Result, error) {
	return tools.Library(t.Context(), target, driver.Library{Files: []driver.SourceFile{{Path: path, Text: withHeaders}}})
}

func TestEveryCompilerIsCachedUntilAHeaderChanges(t *testing.T) {
	type builder = func(*testing.T, Toolchain, driver.Target, string) (Result, error)
	for _, target := range targets {
		for kind, build := range map[string]builder{"program": buildProgram, "library": buildLibrary} {
			t.Run(target.Arch+" "+kind, func(t *testing.T) {
				if _, err := Lacks(target); err != nil && kind == "library" && target.Backend == driver.AMD {
					t.Skip(err) // CI has ROCm's libraries, but not hipcc
				}
				dir, tools := t.TempDir(), Toolchain{CacheDir: t.TempDir()}
				source, header := filepath.Join(dir, "answer.hip"), filepath.Join(dir, "value.h")
				require.NoError(t, os.WriteFile(header, []byte("#define VALUE 1"), 0o600))
				first, err := build(t, tools, target, source)
				requireCompiled(t, err)
				second, err := build(t, tools, target, source)
				require.NoError(t, err)
				require.Equal(t, []bool{false, true}, []bool{first.Cached, second.Cached})
				require.Equal(t, first.Image, second.Image)

				require.NoError(t, os.WriteFile(header, []byte("#error edited"), 0o600))
				_, err = build(t, tools, target, source)
				var failed *driver.CompileError
				require.ErrorAs(t, err, &failed)
				require.Contains(t, failed.Log, "edited")
				if target.Backend == driver.CPU {
					require.Contains(t, failed.Message, "value.h:1")
				}
			})
		}
	}
}

func BenchmarkCacheHit(b *testing.B) {
	for _, target := range targets {
		b.Run(target.Arch, func(b *testing.B) {
			tools := Toolchain{CacheDir: b.TempDir()}
			program := driver.Program{Source: "#include <hip/hip_runtime.h>\n__global__ void k(int* out) { *out = 1; }"}
			_, err := tools.Program(b.Context(), target, program)
			requireCompiled(b, err)
			for b.Loop() {
				if result, _ := tools.Program(b.Context(), target, program); !result.Cached {
					b.Fatal("a miss")
				}
			}
		})
	}
}
