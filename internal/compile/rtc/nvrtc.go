package rtc

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/internal/compile/run"
	"github.com/hiploader/hiploader/internal/sys/toolkit"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

const warningsAreErrors = "-Xcudafe=--promote_warnings"

var nvrtc = &dialect{
	name:           "NVRTC",
	prefix:         "nvrtc",
	findToolkit:    toolkit.CUDA,
	archOption:     "--gpu-architecture=",
	quotedIncludes: "-I",
	rules: []optionRule{
		rule(`-(?:isystem|iquote)(.+)`, "-I$1"),
		rule(`-std=gnu(.+)`, "-std=c$1"),
		rule(`-ffp-contract=off`, "--fmad=false"),
		rule(`-ffp-contract=.+`, "--fmad=true"),
		rule(`-ffast-math|-Ofast`, "--use_fast_math"),
		rule(`-fgpu-flush-denormals-to-zero`, "--ftz=true"),
		rule(`-g|-gline-tables-only`, "-lineinfo"),
		rule(`-Werror`, warningsAreErrors),
		// NVRTC always optimises, and has neither clang's warnings nor AMD's modes.
		rule(`-O[0-3sz]?|-W[a-z][-a-z0-9+=]*|-fno-gpu-rdc|-rdc=false|-m(?:no-)?(?:unsafe-fp-atomics|cumode|wavefrontsize64)`),
		rule(`--?default-device|--device-as-default-execution-space|--expt-.+|--extended-lambda`),
	},
	ownOptions: func(kit toolkit.Toolkit, _ run.Scratch) []string {
		// Without -default-device, a constexpr function that clang accepts is an error.
		options := []string{"-default-device", "-Xcudafe=-H"}
		for _, folder := range kit.Includes() {
			options = append(options, "-I"+folder)
		}
		return options
	},
	filesRead: filesListed,
	setUp:     setUpNVRTC,
	// Quoted includes are first looked for beside this name.
	programName:  func(scratch run.Scratch) string { return scratch.Path(headersFolder + "/" + mainFile) },
	rejectsMarks: true,
	sharedHeaders: []string{
		"hiploader/nvidia/device.h", "hiploader/device/arch_features.h", "hiploader/device/coordinates.h", "hiploader/device/traits.h", "hiploader/device/vector_operators.h",
		"hip/hip_fp16.h", "hip/hip_bf16.h", "hip/hip_bfloat16.h", "hip/hip_complex.h", "hip/hip_cooperative_groups.h", "hip/hip_math_constants.h",
		"hip/hip_fp8.h", "hiploader/device/fp8.h",
	},
	onDemand: []onDemandHeader{
		{"hip/hip_fp16.h", lazy.Regexp(`"(?:__)?half2?(?:_raw)?" is undefined|"__\w*half\w*" is undefined`)},
		{"hip/hip_cooperative_groups.h", lazy.Regexp(`must be a (?:class or )?namespace name`)},
		{"hip/hip_math_constants.h", lazy.Regexp(`"HIP_[A-Z0-9_]+" is undefined`)},
		{"hip/hip_complex.h", lazy.Regexp(`hip(?:Float|Double)?Complex`)},
		bfloatHeader,
	},
}

func setUpNVRTC(b *build) error {
	if err := checkNVIDIAArch(b); err != nil {
		return err
	}
	// NVRTC has no documented way to name the files that it reads. Its front
	// end takes -H, and then lists them on standard error.
	listing, err := os.Create(b.scratch.Path(listingFile))
	if err != nil {
		return err
	}
	defer listing.Close()
	if err := unix.Dup3(int(listing.Fd()), unix.Stderr, 0); err != nil {
		return err
	}

	if b.program.Checked {
		b.program.Options = append(b.program.Options, "-lineinfo")
	}

	// From 12.9 NVRTC has a cache, for which it starts the GPU's driver.
	var major, minor int32
	err = b.library.check("Version", pointer(&major), pointer(&minor))
	b.canPrecompile = major*100+minor >= 1208
	if major*100+minor >= 1209 {
		b.program.Options = append(b.program.Options, "--no-cache")
	}
	return err
}

func checkNVIDIAArch(b *build) error {
	var count int32
	countErr := b.library.check("GetNumSupportedArchs", pointer(&count))
	numbers := make([]int32, count+1)
	if err := cmp.Or(countErr, b.library.check("GetSupportedArchs", pointer(&numbers[0]))); err != nil {
		return err
	}
	var supported []string
	for _, number := range numbers[:count] {
		supported = append(supported, fmt.Sprint("sm_", number))
	}
	_, version, _ := strings.Cut(b.arch, "_")
	if !slices.Contains(supported, "sm_"+strings.TrimRight(version, "af")) {
		return fmt.Errorf("this NVRTC does not know the target %s; it knows %s", b.arch, strings.Join(supported, ", "))
	}
	return nil
}

// filesListed is for a listing of one path to a line, among other lines.
func filesListed(scratch run.Scratch) ([]string, error) {
	listing, err := os.ReadFile(scratch.Path(listingFile))
	if err != nil {
		return nil, err
	}
	var paths []string
	for line := range strings.SplitSeq(string(listing), "\n") {
		line = strings.TrimLeft(line, " ") // indented by its depth
		if info, err := os.Stat(line); err == nil && !info.IsDir() {
			paths = append(paths, line)
		}
	}
	return scratch.Outside(paths)
}
