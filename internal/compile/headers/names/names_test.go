package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/sys/toolkit"
	"github.com/hiploader/hiploader/internal/sys/toolkit/toolkittest"
)

func TestHeadersAreCurrent(t *testing.T) {
	kit, err := toolkit.CUDA()
	if err == nil {
		_, err = kit.Compiler() // the runtime's headers come with it
	}
	toolkittest.Need(t, err)
	headers, err := generate(kit)
	require.NoError(t, err)
	for path, want := range headers {
		got, err := os.ReadFile(path)
		require.NoError(t, err)
		if preamble, _, _ := strings.Cut(want, "\n"); !strings.HasPrefix(string(got), preamble) {
			t.Skip("the headers were generated from another release of CUDA")
		}
		require.Equal(t, want, string(got), "run go generate")
	}
}

func TestTheRule(t *testing.T) {
	cuda := byStem([]string{"cudaArray", "cudaArray_t", "cudaLimit", "cudaDevAttrMultiProcessorCount", "make_cudaPos"}, cudaName.MatchString)
	for name, want := range map[string]string{
		"hipArray": "cudaArray", "hipArray_t": "cudaArray_t", "hipLimit_t": "cudaLimit", "make_hipPos": "make_cudaPos", "hipPos": "",
		"hipDeviceAttributeMultiprocessorCount": "cudaDevAttrMultiProcessorCount",
	} {
		assert.Equal(t, want, counterpart(name, cuda), name)
	}
}

var (
	prototype = regexp.MustCompile(`hipError_t\s+(hip[A-Z]\w+)\s*\(([^{};]*)\)\s*;`)
	parameter = regexp.MustCompile(`(\w+)\s*(=[^,]*)?(,|$)`)
	// notPublic matches what programs do not name in HIP's header: tags, parameters, spare values, versioned names and its own macros.
	notPublic = regexp.MustCompile(`_(spt|st|enum|union|H)$|R0600|Unused\d|(Compatible|Specific)(Begin|End)$|Params_t$|_DWORD$|` +
		`^HIP_(DEPRECATED|\w+_API|vector)|^hip(_[a-z]\w+|Error|Reserved|Version|BinOut)$`)
)

// useOfAllOfHIP is source that calls each function of HIP's own header, with its parameters, and uses each other name.
func useOfAllOfHIP(t *testing.T) string {
	folder := os.Getenv("HIP_HEADERS")
	if folder == "" {
		t.Skip("set HIP_HEADERS to a folder that internal/device/amd/testdata/fetch-headers has filled")
	}
	hip, err := scan("#include <hip/hip_runtime_api.h>\n#include <hip/hiprtc.h>\n", hipName, "-I", folder, "-D__HIP_PLATFORM_AMD__")
	require.NoError(t, err)
	source := "#include <hip/hiprtc.h>\n"
	for i, name := range hip.names {
		if strings.HasPrefix(hip.file[name], folder) && !notPublic.MatchString(name) {
			source += fmt.Sprintf("#ifndef %s\nnamespace use%d { using ::%[1]s; }\n#endif\n", name, i)
		}
	}
	calls := prototype.FindAllStringSubmatch(regexp.MustCompile(`(?m)^#.*`).ReplaceAllString(hip.text, ""), -1)
	require.Greater(t, len(calls), 300)
	for i, call := range calls {
		name, params := strings.TrimSuffix(call[1], "R0600"), strings.ReplaceAll(call[2], "R0600", "")
		// HIP's header gives the second the parameters of another call.
		if notPublic.MatchString(name) || name == "hipDeviceGetTexture1DLinearMaxWidth" {
			continue
		}
		var args []string
		for _, match := range parameter.FindAllStringSubmatch(params, -1) {
			if match[1] != "void" {
				args = append(args, match[1])
			}
		}
		source += fmt.Sprintf("inline hipError_t call%d(%s) { return %s(%s); }\n", i, params, name, strings.Join(args, ", "))
	}
	return source
}

func requireBuilds(t *testing.T, target driver.Target, files ...driver.SourceFile) {
	result, err := compile.Toolchain{}.Library(t.Context(), target, driver.Library{Files: files, Options: []string{"-Wall", "-Wextra"}})
	if _, absent := errors.AsType[*driver.UnavailableError](err); absent {
		toolkittest.Need(t, err)
	}
	require.NoError(t, err)
	assert.NotContains(t, result.Log, "hiploader/", "a warning in our headers")
}

// inC has the types whose tags CUDA gives no name.
var inC = driver.SourceFile{Path: "plain.c", Text: `#include <hip/hip_runtime_api.h>
	hipError_t f(hipArray_t* array, hipChannelFormatDesc* format, hipMemcpyKind kind) { return hipMallocArray(array, format, kind, 1, 0); }`}

func TestAllOfHIPIsDeclaredOnTheCPU(t *testing.T) {
	all := driver.SourceFile{Path: "all.hip", Text: useOfAllOfHIP(t)}
	toolkittest.EachCompiler(t, func(t *testing.T) { requireBuilds(t, driver.Target{Backend: driver.CPU}, all, inC) })
}

func TestAllOfHIPIsDeclaredOnNVIDIA(t *testing.T) {
	source := useOfAllOfHIP(t)
	// These go to CUDA's driver as they are.
	for ours, cudas := range map[string]string{
		"HIP_ARRAY_DESCRIPTOR": "CUDA_ARRAY_DESCRIPTOR", "HIP_ARRAY3D_DESCRIPTOR": "CUDA_ARRAY3D_DESCRIPTOR", "HIP_RESOURCE_DESC": "CUDA_RESOURCE_DESC",
		"HIP_TEXTURE_DESC": "CUDA_TEXTURE_DESC", "HIP_RESOURCE_VIEW_DESC": "CUDA_RESOURCE_VIEW_DESC", "hipMemAllocationProp": "CUmemAllocationProp",
		"hipMemAccessDesc": "CUmemAccessDesc",
	} {
		source += fmt.Sprintf("static_assert(sizeof(%s) == sizeof(%s));\n", ours, cudas)
	}
	requireBuilds(t, driver.Target{Backend: driver.NVIDIA, Arch: "sm_90"}, driver.SourceFile{Path: "all.hip", Text: source}, inC)
}

func TestEachPairExists(t *testing.T) {
	for header, target := range map[string]driver.Target{cudaHeader: {Backend: driver.CPU}, hipHeader: {Backend: driver.NVIDIA, Arch: "sm_90"}} {
		t.Run(string(target.Backend), func(t *testing.T) {
			text, err := os.ReadFile(header)
			require.NoError(t, err)
			source := "#include <cuda.h>\n#include <nvrtc.h>\n"
			for i, name := range regexp.MustCompile(`(?m)^#define \S+ (?:\(\(CUresult\))?(\w+)`).FindAllStringSubmatch(string(text), -1) {
				source += fmt.Sprintf("#ifndef %s\nnamespace use%d { using ::%[1]s; }\n#endif\n", name[1], i)
			}
			requireBuilds(t, target, driver.SourceFile{Path: "names.cu", Text: source})
		})
	}
}
