package main

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/compile/vendorcc"
	"github.com/hiploader/hiploader/internal/device/cpu"
	"github.com/hiploader/hiploader/internal/sys/toolkit/toolkittest"
)

func TestHeadersAreCurrent(t *testing.T) {
	for path, want := range headers() {
		got, err := os.ReadFile(path)
		require.NoError(t, err)
		require.Equal(t, want, string(got), "run go generate")
	}
}

// requireDeclared compiles a use of each name that is right for a type, a function, a constant or a macro.
func requireDeclared(t *testing.T, target driver.Target, includes string, names []string) {
	source := includes
	for i, name := range names {
		source += fmt.Sprintf("#ifndef %s\nnamespace use%d { using ::%[1]s; }\n#endif\n", name, i)
	}
	_, err := compile.Toolchain{}.Library(t.Context(), target, driver.Library{Files: []driver.SourceFile{{Path: "names.cu", Text: source}}})
	require.NoError(t, err)
}

func namesOf(pick func(row) (name string, wanted bool)) (names []string) {
	for _, r := range rows() {
		if name, wanted := pick(r); wanted {
			names = append(names, name)
		}
	}
	return names
}

func TestEveryNameExistsOnTheCPU(t *testing.T) {
	info, err := cpu.Describe(driver.Selection{})
	require.NoError(t, err)
	requireDeclared(t, info.Target, "#include <cuda.h>\n#include <nvrtc.h>\n", namesOf(func(r row) (string, bool) { return r.hip, r.onCPU }))
}

func TestEveryNameExistsInCUDA(t *testing.T) {
	target := driver.Target{Backend: driver.NVIDIA, Arch: "sm_90"}
	_, err := vendorcc.NewLibrary(target)
	toolkittest.Need(t, err)
	requireDeclared(t, target, "", namesOf(func(r row) (string, bool) { return r.cuda[0], r.onNVIDIA }))
}
