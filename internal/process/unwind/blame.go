package unwind

import (
	"slices"
	"strings"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

var runtimeLibraries = []string{
	"[vdso]", "[vsyscall]", "ld-linux", "libc.so", "libm.so", "libdl.", "librt.", "libutil.", "libpthread", "libgcc_s", "libstdc++", "libc++", "libgomp",
	"libcuda.", "libcudart.", "libnvidia", "libamdhip64", "libhsa",
	"libasan.", "liblsan.", "libtsan.", "libubsan.", "libclang_rt.",
}

// deviceRuntime is the namespace of the code that runs kernels on the CPU.
const deviceRuntime = "__hiploader::"

func isRuntime(module string) bool { return hasAnyPrefix(module, runtimeLibraries) }

func hasAnyPrefix(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// toolchainFile matches the source of a sanitizer, a header of CUDA's toolkit, and what nvcc writes for a launch.
var toolchainFile = lazy.Regexp(`/libsanitizer/|/compiler-rt/|/targets/\w+-linux/include/|/include/(cccl|thrust|cub|crt)/|/include/cuda_runtime\.h$|\.stub\.c$`)

// UserFrame returns the index of the innermost frame in the user's own code, or -1.
func UserFrame(frames []driver.Frame) int {
	return slices.IndexFunc(frames, func(frame driver.Frame) bool {
		return !isRuntime(frame.Module) &&
			!hasAnyPrefix(frame.File, []string{"/usr/include/", "/usr/lib/", "hiploader/", "hip/"}) &&
			!toolchainFile().MatchString(frame.File) &&
			!hasAnyPrefix(frame.Function, []string{"std::", "__", "libcudart", "testing::", "Catch::"})
	})
}

// kernelRunner is the frame in which the CPU device runs a kernel's body, a lambda.
var kernelRunner = lazy.Regexp(deviceRuntime + `run_threads<(.*?)::(\{lambda|\$_)`)

// hideDeviceFrames shows a CPU kernel as its author wrote it, without the device's own frames.
func hideDeviceFrames(frames []driver.Frame) (shown []driver.Frame) {
	for _, frame := range frames {
		if strings.HasPrefix(frame.Module, "memfd:") {
			frame.Module = ""
		}
		runner := kernelRunner().FindStringSubmatch(frame.Function)
		if last := len(shown) - 1; runner != nil && last >= 0 && strings.Contains(shown[last].Function, "operator()") {
			shown[last].Function = runner[1]
			break
		}
		if !strings.Contains(frame.Function, deviceRuntime) && !strings.HasPrefix(frame.File, "hiploader/cpu/") {
			shown = append(shown, frame)
		}
	}
	return shown
}
