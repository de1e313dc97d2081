// Package standin lets tests run the amd driver without an AMD GPU. It supplies a libamdhip64 that is
// compiled against HIP's real headers, and that does its work on the CPU device.
//
// Kernels are compiled by the real hiprtc, and the host reads and checks that code object. What runs
// is its twin: the same program compiled for the CPU, which the stand-in finds by the object's digest.
package standin

import (
	"context"
	"crypto/sha256"
	"debug/elf"
	_ "embed"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ebitengine/purego"
	"github.com/google/renameio/v2"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/device/cpu"
	"github.com/hiploader/hiploader/internal/device/gpu/abitest"
	"github.com/hiploader/hiploader/internal/sys/dl"
	"github.com/hiploader/hiploader/internal/sys/toolkit"
	"github.com/hiploader/hiploader/internal/sys/toolkit/toolkittest"
)

//go:embed testdata/runtime.cpp
var source string

const (
	// rootVariable names the folder that poses as ROCm, and that holds the twins. The sandbox passes it.
	rootVariable = "LOADER_TEST_STANDIN"
	libraryFile  = "lib/libamdhip64.so.7"
)

// Build makes the stand-in, and returns the variables with which a test program uses it.
func Build(t *testing.T) (environment []string) {
	rocm, err := toolkit.ROCm()
	toolkittest.Need(t, err)
	hiprtc, err := rocm.RuntimeCompiler()
	toolkittest.Need(t, err)

	root := t.TempDir()
	for _, folder := range []string{"bin", "lib"} {
		require.NoError(t, os.Mkdir(filepath.Join(root, folder), 0o755))
	}
	require.NoError(t, os.WriteFile(filepath.Join(root, "bin/hipcc"), nil, 0o644)) // by which a folder is known as ROCm
	build := exec.Command("c++", "-shared", "-fPIC", "-Werror=missing-declarations", "-D__HIP_PLATFORM_AMD__",
		"-I", abitest.HIPHeaders(t), "-xc++", "-", "-o", filepath.Join(root, libraryFile))
	build.Stdin = strings.NewReader(source)
	log, err := build.CombinedOutput()
	require.NoError(t, err, "%s", log)
	return []string{"LOADER_BACKEND=amd", "ROCM_PATH=" + root, rootVariable + "=" + root, "LD_LIBRARY_PATH=" + filepath.Dir(hiprtc)}
}

// Attach connects the stand-in to this process, if that has Build's variables, and reports
// whether it has. A test program calls it as it starts, also when it starts as a plugin.
func Attach() bool {
	root := os.Getenv(rootVariable)
	if root == "" {
		return false
	}
	library, err := dl.Open(filepath.Join(root, libraryFile), dl.Now)
	if err != nil {
		panic(err)
	}
	attach, _ := library.Symbol("standinAttach")
	r := &runtime{}
	r.pageFault, _ = library.Symbol("standinPageFault")
	purego.SyscallN(attach, purego.NewCallback(r.serve))
	return true
}

// Compiler is the type of compile.Toolchain.Program.
type Compiler = func(context.Context, driver.Target, driver.Program) (compile.Result, error)

// WithTwins returns a compiler that also stores the twin of all that it compiles for AMD.
func WithTwins(build Compiler) Compiler {
	return func(ctx context.Context, target driver.Target, program driver.Program) (compile.Result, error) {
		result, err := build(ctx, target, program)
		if err != nil || target.Backend != driver.AMD {
			return result, err
		}
		host, err := cpu.Describe(driver.Selection{WarpSize: target.WarpSize})
		if err != nil {
			return result, err
		}
		program.Checked = false // an AMD GPU has no checks inside kernels
		twin, err := build(ctx, host.Target, program)
		if err != nil {
			return result, err
		}
		return result, renameio.WriteFile(twinPath(dl.Address(result.Image)), twin.Image, 0o644)
	}
}

// twinPath takes the address of a code object. HIP is not told its size, and finds that in its header.
func twinPath(image uintptr) string {
	var header elf.Header64
	_, _ = binary.Decode(dl.Bytes(image, binary.Size(header)), binary.LittleEndian, &header) // the sizes are equal
	size := int(header.Shoff) + int(header.Shnum)*int(header.Shentsize)
	return filepath.Join(os.Getenv(rootVariable), fmt.Sprintf("%x", sha256.Sum256(dl.Bytes(image, size)[elf.EI_NIDENT:]))) // the host clears a mark there
}
