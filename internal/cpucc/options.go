package cpucc

import (
	"regexp"
	"strings"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/cpu/isa"
)

// options are the user's, in the C++ compiler's spelling.
type options struct {
	level        isa.Level
	preprocessor []string
	compiler     []string // for every step
	linker       []string
	cxxStandard  string
	cStandard    string
	fibersOnly   bool
}

// fibersOnlyOption turns off the cutting of kernels at their barriers.
const fibersOnlyOption = "--no-split-barriers"

var (
	// spellings maps the options that take a value, attached or as the next word, to g++'s.
	spellings = map[string]string{
		"-D": "-D", "--define-macro": "-D", "-U": "-U", "--undefine-macro": "-U", "-I": "-I", "--include-path": "-I",
		"-include": "-include", "--pre-include": "-include", "-isystem": "-isystem", "-iquote": "-iquote", "-idirafter": "-idirafter",
		"-l": "-l", "-L": "-L", "-Xlinker": "-Xlinker", "-Xcompiler": "-Xcompiler", "--compiler-options": "-Xcompiler",
		"-std": "-std", "--std": "-std", "-fmad": "-fmad", "--fmad": "-fmad",
		"-arch": "-arch", "--gpu-architecture": "-arch", "--offload-arch": "-arch", "--amdgpu-target": "-arch",
		"-gencode": "", "--generate-code": "", "-maxrregcount": "", "--maxrregcount": "", "-Xptxas": "", "-x": "",
	}
	// gpuOnly matches options that tune a GPU's code, or allow what is allowed here anyway.
	gpuOnly = regexp.MustCompile(`^--?(use_fast_math|ffast-math|lineinfo|generate-line-info|G|device-debug|restrict|default-device|` +
		`device-as-default-execution-space|(expt-)?extended-lambda|expt-relaxed-constexpr|extra-device-vectorization|device-int128|` +
		`(rdc|relocatable-device-code|ftz|prec-div|prec-sqrt|ptxas-options)=.*|f(no-)?gpu-.*|m(no-)?(unsafe-fp-atomics|cumode|wavefrontsize64)|` +
		`march=native|m64)$`)
	gpuArch = regexp.MustCompile(`^(gfx[0-9a-f]{3,4}(:.*)?|(sm|compute)_\d+[af]?|native)$`)
	// oldStandard matches those that our headers cannot be compiled in.
	oldStandard = regexp.MustCompile(`\+\+(98|03|0x|11|1y|14)$`)
	// runtimeLibrary matches those whose work the CPU device does.
	runtimeLibrary = regexp.MustCompile(`^(cudart(_static)?|cuda|cudadevrt|nvrtc|amdhip64|hiprtc)$`)
)

func parseOptions(words []string, level isa.Level) (options, error) {
	o := options{level: level, cxxStandard: "gnu++17", cStandard: "gnu17"}
	for i := 0; i < len(words); i++ {
		word := words[i]
		name, value, attached := splitOption(word)
		if gpuOnly.MatchString(word) || word == "" {
			continue
		}
		spelling, takesValue := spellings[name]
		if !takesValue {
			o.addPlain(word)
			continue
		}
		if !attached {
			if i++; i == len(words) {
				return o, &driver.CompileError{Message: "the option " + word + " needs a value"}
			}
			value = words[i]
		}
		if err := o.add(spelling, value); err != nil {
			return o, err
		}
	}
	return o, nil
}

func splitOption(word string) (name, value string, attached bool) {
	if len(word) > 2 && word[0] == '-' && strings.ContainsRune("DUIlL", rune(word[1])) {
		return word[:2], strings.TrimSpace(word[2:]), true
	}
	return strings.Cut(word, "=")
}

func (o *options) addPlain(word string) {
	switch {
	case word == fibersOnlyOption:
		o.fibersOnly = true
	case word == "-Ofast": // it would change the rounding of the whole process
		o.compiler = append(o.compiler, "-O3")
	case strings.HasPrefix(word, "-Wl,"), !strings.HasPrefix(word, "-"):
		o.linker = append(o.linker, word)
	default:
		o.compiler = append(o.compiler, word)
	}
}

func (o *options) add(option, value string) (err error) {
	switch option {
	case "":
	case "-arch":
		// The code of a program that names its GPU runs here all the same.
		if !gpuArch.MatchString(value) && value != isa.Family() {
			o.level, err = findLevel(value)
		}
	case "-fmad":
		contract, ok := map[string]string{"true": "fast", "false": "off"}[value]
		if !ok {
			return &driver.CompileError{Message: "--fmad is true or false, not " + value}
		}
		o.compiler = append(o.compiler, "-ffp-contract="+contract)
	case "-std":
		if strings.Contains(value, "++") {
			o.cxxStandard = oldStandard.ReplaceAllString(value, "++17")
		} else {
			o.cStandard = value
		}
	case "-Xcompiler":
		for word := range strings.SplitSeq(value, ",") {
			o.addPlain(word)
		}
	case "-l", "-L", "-Xlinker":
		if option != "-l" || !runtimeLibrary.MatchString(value) {
			o.linker = append(o.linker, option, value)
		}
	default:
		o.preprocessor = append(o.preprocessor, option, value)
	}
	return err
}
