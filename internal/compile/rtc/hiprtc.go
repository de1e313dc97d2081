package rtc

import (
	"fmt"
	"path/filepath"

	"github.com/hiploader/hiploader/internal/compile/run"
	"github.com/hiploader/hiploader/internal/sys/dl"
	"github.com/hiploader/hiploader/internal/sys/toolkit"
)

var hiprtc = &dialect{
	name:           "hiprtc",
	prefix:         "hiprtc",
	findToolkit:    toolkit.ROCm,
	archOption:     "--offload-arch=",
	quotedIncludes: "-iquote",
	defaults:       []string{"-std=c++17"},
	rules: []optionRule{
		rule(`--fmad=false`, "-ffp-contract=off"),
		rule(`--fmad=true`, "-ffp-contract=fast"),
		rule(`--?use_fast_math`, "-ffast-math"),
		rule(`--?ftz=true`, "-fgpu-flush-denormals-to-zero"),
		rule(`-lineinfo|--generate-line-info`, "-gline-tables-only"),
		rule(`-G|--device-debug`, "-g"),
		rule(`--disable-warnings`, "-w"),
		// These permit or tune what only NVIDIA's compiler does.
		rule(`--?(?:ftz=false|rdc=false|Xptxas=.+|prec-(?:div|sqrt)=.+|maxrregcount=.+|restrict|extra-device-vectorization)`),
		rule(`--?default-device|--device-as-default-execution-space|--expt-.+|--extended-lambda`),
	},
	ownOptions:    listReads,
	filesRead:     func(scratch run.Scratch) ([]string, error) { return scratch.Dependencies(scratch.Path(listingFile)) },
	setUp:         checkAMDArch,
	programName:   func(run.Scratch) string { return mainFile },
	sharedHeaders: []string{"hiploader/device/coordinates.h"},
	builtIn:       []string{"hip/hip_fp16.h", "cuda_fp16.h", "hip/hip_cooperative_groups.h", "cooperative_groups.h", "hip/hip_complex.h", "hip/hip_math_constants.h", "hip/hip_bfloat16.h"},
	onDemand:      []onDemandHeader{bfloatHeader},
}

// listReads goes past clang's driver, which since ROCm 6.4 ignores -MD when it compiles only for a device.
func listReads(_ toolkit.Toolkit, scratch run.Scratch) (options []string) {
	for _, word := range []string{"-dependency-file", scratch.Path(listingFile), "-MT", "program", "-sys-header-deps"} {
		options = append(options, "-Xpreprocessor", word)
	}
	return options
}

// checkAMDArch asks comgr, the library beneath hiprtc, which itself crashes on an unknown target.
func checkAMDArch(b *build) error {
	paths, _ := filepath.Glob(filepath.Join(filepath.Dir(b.libraryPath), "libamd_comgr.so.[23]"))
	if len(paths) != 1 {
		return nil // which one hiprtc uses is unknown; a crash is still reported
	}
	comgr, err := dl.Open(paths[0], dl.Lazy)
	if err != nil {
		return err
	}
	getMetadata, err := comgr.Symbol("amd_comgr_get_isa_metadata")
	if err != nil {
		return err
	}
	var metadata uint64
	if int32(call(getMetadata, cString("amdgcn-amd-amdhsa--"+b.arch), pointer(&metadata))) != 0 {
		return fmt.Errorf("this hiprtc does not know the target %s", b.arch)
	}
	return nil
}
