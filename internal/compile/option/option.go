// Package option reads compiler options as users of g++, clang, nvcc or NVRTC write them.
package option

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

// Option is one option. Value is empty unless Name is among those that take one.
type Option struct{ Name, Value string }

// Arch is the name of --offload-arch, --gpu-architecture and their like.
const Arch = "-arch"

// takesValue maps the options that have a value, attached or as the next word, to one spelling.
var takesValue = map[string]string{
	"-D": "-D", "--define-macro": "-D", "-U": "-U", "--undefine-macro": "-U", "-I": "-I", "--include-path": "-I",
	"-isystem": "-isystem", "-iquote": "-iquote", "-idirafter": "-idirafter", "-include": "-include", "--pre-include": "-include",
	"-l": "-l", "-L": "-L", "-Xlinker": "-Xlinker", "-Xcompiler": "-Xcompiler", "--compiler-options": "-Xcompiler",
	"-std": "-std", "--std": "-std", "-fmad": "--fmad", "--fmad": "--fmad", "-rdc": "-rdc", "--relocatable-device-code": "-rdc",
	"-arch": Arch, "--gpu-architecture": Arch, "--offload-arch": Arch, "--amdgpu-target": Arch,
	"-gencode": "-gencode", "--generate-code": "-gencode", "-Xptxas": "-Xptxas", "--ptxas-options": "-Xptxas",
	"-maxrregcount": "-maxrregcount", "--maxrregcount": "-maxrregcount", "-ccbin": "-ccbin", "--compiler-bindir": "-ccbin", "-x": "-x",
}

// Split pairs options with their values, and drops empty words.
func Split(words []string) ([]Option, error) {
	var options []Option
	for i := 0; i < len(words); i++ {
		word := strings.TrimSpace(words[i])
		name, value, attached := cut(word)
		switch name = takesValue[name]; {
		case word == "":
			continue
		case name == "":
			options = append(options, Option{Name: word})
			continue
		case !attached && i+1 < len(words):
			i++
			value = words[i]
		}
		if value == "" {
			return nil, Errorf("the option %s needs a value", word)
		}
		options = append(options, Option{name, value})
	}
	return options, nil
}

func cut(word string) (name, value string, attached bool) {
	if len(word) > 2 && word[0] == '-' && strings.ContainsRune("DUIlL", rune(word[1])) && word != "-lineinfo" {
		return word[:2], strings.TrimSpace(word[2:]), true
	}
	if end := strings.IndexAny(word, "= "); end >= 0 {
		return word[:end], strings.TrimSpace(word[end+1:]), true
	}
	return word, "", false
}

var gpuArch = lazy.Regexp(`^(?:(?:sm|compute)_\d+[af]?|gfx[-0-9a-z]+(?::[a-z]+[-+])*)$`)

// VendorOf is the back end of a GPU's architecture, and empty for any other name.
func VendorOf(arch string) driver.Backend {
	switch {
	case !gpuArch().MatchString(arch):
		return ""
	case strings.HasPrefix(arch, "gfx"):
		return driver.AMD
	}
	return driver.NVIDIA
}

// Included is the file of -include as a directive in any folder must name it.
// One that is not in the working folder is left to the include path.
func Included(file string) string {
	if _, err := os.Stat(file); err == nil {
		file, _ = filepath.Abs(file) // the working folder exists, as Stat shows
	}
	return file
}

// Errorf makes the error for an option that cannot be used.
func Errorf(format string, args ...any) error {
	return &driver.CompileError{Message: fmt.Sprintf(format, args...)}
}
