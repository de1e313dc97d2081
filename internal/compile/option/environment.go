package option

import (
	"os"
	"slices"
	"strings"
)

// The environment variables that change what a compiler makes.
var (
	// SearchVariables hold lists of folders to look for headers and libraries in.
	SearchVariables = []string{"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"}
	// ToolVariables say where parts of a compiler are.
	ToolVariables   = []string{"GCC_EXEC_PREFIX", "COMPILER_PATH", "NVCC_CCBIN", "HIP_CLANG_PATH"}
	optionVariables = []string{
		"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVRTC_APPEND_FLAGS", "HIPCC_COMPILE_FLAGS_APPEND", "HIPCC_LINK_FLAGS_APPEND",
		"HIPRTC_COMPILE_OPTIONS_APPEND", "HIPRTC_LINK_OPTIONS_APPEND", "AMD_COMGR_DRIVER_OPTIONS_APPEND",
	}
	// Variables are all of them.
	Variables = slices.Concat(SearchVariables, ToolVariables, optionVariables, []string{"CCC_OVERRIDE_OPTIONS", "LD_RUN_PATH", "SOURCE_DATE_EPOCH"})
)

// FromEnvironment returns the options that compilers take from variables.
func FromEnvironment() (words []string) {
	for _, name := range optionVariables {
		words = append(words, strings.Fields(os.Getenv(name))...)
	}
	return words
}
