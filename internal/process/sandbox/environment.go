package sandbox

import (
	"os"
	"path"
	"slices"
	"strings"
)

var passedVariables = []string{
	"PATH", "LD_LIBRARY_PATH", "LANG", "LANGUAGE", "LC_*", "TZ", "NO_COLOR", "LOADER_*", "GOMAXPROCS", "OMP_*",
	"CC", "CXX", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH",
	"CUDA_*", "NVCC_*", "NVIDIA_*", "CUBLAS*", "CUDNN_*", "NCCL_*",
	"HIP_*", "HIPCC_*", "HIPRTC_*", "HSA_*", "ROCM_*", "ROCR_*", "AMD_*", "GPU_*",
	"HIPBLAS*", "HIPSPARSE*", "ROCBLAS_*", "ROCFFT_*", "ROCSOLVER_*", "ROCSPARSE_*", "TENSILE_*", "MIOPEN_*", "RCCL_*",
	"OCL_ICD_*", "POCL_*",
}

// A vendor's prefix is also used for credentials, as in NVIDIA_API_KEY.
var secretVariables = []string{"*KEY*", "*TOKEN*", "*SECRET*", "*PASSW*", "*CREDENTIAL*"}

// Under any core limit but 0, ROCm 7 answers a fault by collecting a dump of the GPU and starting the system's handler for it.
const noGPUCoreDump = "HSA_DISABLE_COREDUMP_ON_EXCEPTION=1"

// Environment is what the plugin gets of the host's variables. Of two entries
// with one name, the later is meant.
func (p Policy) Environment(scratch string) []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !p.Off && (!matchesAny(passedVariables, name) || matchesAny(secretVariables, name))
	})
	env = append(env, "HOME="+scratch, "TMPDIR="+scratch, noGPUCoreDump)
	for _, entry := range p.Env {
		if strings.Contains(entry, "=") {
			env = append(env, entry)
		} else if value, set := os.LookupEnv(entry); set {
			env = append(env, entry+"="+value)
		}
	}
	return env
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // the patterns are well formed
		return matched
	})
}
