package cpu

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hiploader/hiploader/internal/compile/option"
)

// commonFlags are for all code. Plain char has a sign on a GPU.
var commonFlags = slices.Concat([]string{"-pipe", "-fsigned-char"}, option.HostFlags)

// preprocessorFlags tell the headers of the target.
func (b *build) preprocessorFlags() []string {
	flags := []string{"-D__HIPLOADER_CPU__", "-D__HIPLOADER_WARP_SIZE__=" + strconv.Itoa(b.warpSize)}
	if slices.Contains(b.options.level.Flags, "-mavx512f") {
		flags = append(flags, "-D__HIPLOADER_AVX512__")
	}
	if !b.clang { // else what our macros put in the user's code counts as a system header's
		flags = append(flags, "-ftrack-macro-expansion=0")
	}
	return flags
}

// cxxFlags make a library keep its own copy of every template's variables, and let dlclose unload it.
func (b *build) cxxFlags() []string {
	flags := []string{"-std=" + b.options.cxxStandard, "-fno-semantic-interposition"}
	if b.clang {
		return append(flags, "-fno-caret-diagnostics", "-Wno-gnu-line-marker", "-Wno-unknown-warning-option", "-Wno-unused-command-line-argument",
			"-Wno-parentheses-equality", "-Wno-c++11-narrowing")
	}
	return append(flags, "-fno-gnu-unique")
}

// optimiserFlags are for all of a program that uses HIP or CUDA, as hipcc optimises all
// of it. GPU code reads memory through any type. Plain C and C++ are left as their own
// compiler leaves them, since an optimiser removes many of their faults.
func (b *build) optimiserFlags() []string {
	if b.plainCode {
		return nil
	}
	flags := strings.Fields("-O2 -fno-strict-aliasing -fno-finite-loops -fno-builtin-malloc -fno-builtin-calloc -fno-builtin-free")
	if b.clang {
		return flags
	}
	// The manifest and stacks tell functions apart by their addresses, so identical ones must not be folded.
	return append(flags, strings.Fields("-ftree-vectorize -fvect-cost-model=dynamic -fno-ipa-icf -fno-isolate-erroneous-paths-dereference")...)
}

// hostOnlyFlags are for C++ with no device code. Under nvcc a function that forgets to return
// a value still returns. Optimised, it would run on into other code, but for these.
func (b *build) hostOnlyFlags() []string {
	switch {
	case b.plainCode:
		return nil
	case b.clang:
		return []string{"-fno-strict-return"}
	}
	return []string{"-fsanitize=unreachable", "-fsanitize-undefined-trap-on-error"}
}

// deviceFlags are for a file with device code. Fibers switch stacks behind the back of stack
// protections. The sanitizers' checks call hiploader/cpu/arithmetic.h, and need no library.
func (b *build) deviceFlags(checkShifts bool) []string {
	flags := strings.Fields("-fno-math-errno -fno-trapping-math -fcf-protection=none -fno-stack-protector -fno-stack-clash-protection")
	if b.clang {
		flags = append(flags, "-fno-strict-return", "-fno-strict-float-cast-overflow", "-fsanitize=float-cast-overflow")
	} else {
		flags = append(flags, strings.Fields("-fsplit-loops -funswitch-loops -fpeel-loops -fsanitize=unreachable,float-cast-overflow")...)
		// It would turn these into others, and so pass over the library's own.
		flags = append(flags, strings.Fields("-fno-builtin-llrint -fno-builtin-llrintf -fno-builtin-llround -fno-builtin-llroundf")...)
	}
	if checkShifts {
		flags = append(flags, "-fsanitize=shift-exponent")
	}
	return append(flags, b.options.level.Flags...)
}

// fuseFlags let device code do a*b+c in one operation. The host code of hipcc and nvcc does not, so in a
// source that has some, the rewrite and the headers turn that on for the device code alone.
func (b *build) fuseFlags(u *unit) []string {
	if u.hostCode || b.options.unfused {
		return []string{"-ffp-contract=off"}
	}
	return []string{"-ffp-contract=fast"}
}

func (b *build) fusesDeviceCodeAlone(u *unit) bool { return u.hostCode && !b.options.unfused }

// linkFlags end with a mark that makes dlopen refuse a processor that lacks the instructions.
func (b *build) linkFlags(tuned bool) []string {
	flags := []string{"-shared", "-Wl,-Bsymbolic,--as-needed,--build-id,-z,noexecstack"}
	if name := b.options.level.Name; tuned && len(b.options.level.Flags) > 1 {
		flags = append(flags, "-Wl,-z,"+name)
	}
	return flags
}
