package cpu

import (
	"strings"

	"github.com/hiploader/hiploader/internal/compile/option"
	"github.com/hiploader/hiploader/internal/sys/isa"
	"github.com/hiploader/hiploader/internal/text/lazy"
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
	unfused      bool // a*b+c is rounded twice in device code too
}

// fibersOnlyOption turns off the cutting of kernels at their barriers.
const fibersOnlyOption = "--no-split-barriers"

var (
	// gpuOnly matches options that tune a GPU's code, or allow what is allowed here anyway.
	gpuOnly = lazy.Regexp(`^--?(use_fast_math|ffast-math|lineinfo|generate-line-info|G|device-debug|restrict|default-device|` +
		`device-as-default-execution-space|(expt-)?extended-lambda|expt-relaxed-constexpr|extra-device-vectorization|device-int128|` +
		`(ftz|prec-div|prec-sqrt)=.*|f(no-)?gpu-.*|m(no-)?(unsafe-fp-atomics|cumode|wavefrontsize64)|` +
		`[fd]lto.*|march=native|m64)$`)
	// oldStandard matches those that our headers cannot be compiled in.
	oldStandard = lazy.Regexp(`\+\+(98|03|0x|11|1y|14)$`)
	// runtimeLibrary matches those whose work the CPU device does.
	runtimeLibrary = lazy.Regexp(`^(cudart(_static)?|cuda|cudadevrt|nvrtc|amdhip64|hiprtc)$`)
)

func parseOptions(words []string, level isa.Level) (options, error) {
	o := options{level: level, cxxStandard: "gnu++17", cStandard: "gnu17"}
	err := o.addAll(words)
	return o, err
}

func (o *options) addAll(words []string) error {
	given, err := option.Split(words)
	for i := 0; i < len(given) && err == nil; i++ {
		err = o.add(given[i].Name, given[i].Value)
	}
	return err
}

func (o *options) addPlain(word string) {
	switch {
	case gpuOnly().MatchString(word):
	case word == fibersOnlyOption:
		o.fibersOnly = true
	case word == "-ffp-contract=off":
		o.unfused = true
	case word == "-Ofast": // it would change the rounding of the whole process
		o.compiler = append(o.compiler, "-O3")
	case strings.HasPrefix(word, "-Wl,"), !strings.HasPrefix(word, "-"):
		o.linker = append(o.linker, word)
	default:
		o.compiler = append(o.compiler, word)
	}
}

func (o *options) add(name, value string) (err error) {
	switch name {
	case option.Arch:
		// The code of a program that names its GPU runs here all the same.
		if option.VendorOf(value) == "" && value != "native" && value != isa.Family() {
			o.level, err = findLevel(value)
		}
	case "--fmad":
		if value != "true" && value != "false" {
			return option.Errorf("--fmad is true or false, not %s", value)
		}
		o.unfused = value == "false"
	case "-std":
		if strings.Contains(value, "++") {
			o.cxxStandard = oldStandard().ReplaceAllString(value, "++17")
		} else {
			o.cStandard = value
		}
	case "-Xcompiler":
		return o.addAll(strings.Split(value, ","))
	case "-l", "-L", "-Xlinker":
		if name != "-l" || !runtimeLibrary().MatchString(value) {
			o.linker = append(o.linker, name, value)
		}
	case "-D", "-U", "-I", "-include", "-isystem", "-iquote", "-idirafter":
		o.preprocessor = append(o.preprocessor, name, value)
	default:
		if value == "" { // the rest that take one are for a GPU's compiler
			o.addPlain(name)
		}
	}
	return err
}
