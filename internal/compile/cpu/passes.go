package cpu

import (
	"os"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/internal/compile/cpu/rewrite"
)

// devicePassMacros are how source tells that it is being compiled for the device.
// The compute capability is the one that the device reports.
var devicePassMacros = []string{"-D__CUDA_ARCH__=700", "-D__HIP_DEVICE_COMPILE__=1"}

func asksForPass(text string) bool {
	return strings.Contains(text, "__CUDA_ARCH__") || strings.Contains(text, "__HIP_DEVICE_COMPILE__")
}

// preprocessHIP makes a second pass, for the device, over a unit with host code
// that might come out differently.
func (b *build) preprocessHIP(u *unit) (string, error) {
	text, err := b.preprocess(u, b.options.cxxStandard)
	if err != nil || !u.hostCode || !strings.Contains(text, "namespace __hiploader") {
		return text, err
	}
	included, err := b.scratch.Dependencies(u.depFiles...)
	if err != nil {
		return "", err
	}
	differs := asksForPass(u.Text) || slices.ContainsFunc(included, func(path string) bool {
		if strings.Contains(path, "/include/c++/") {
			return false // the standard library is most of the text, and is the same in both passes
		}
		header, _ := os.ReadFile(path) // the preprocessor has just read it
		return asksForPass(string(header))
	})
	if !differs {
		return text, nil
	}
	deviceText, err := b.preprocess(u, b.options.cxxStandard, devicePassMacros...)
	return rewrite.MergePasses(text, deviceText), err
}
