package vendorcc

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/hip/driver"
)

// options are the user's, sorted by who reads them.
type options struct {
	architectures          []string
	direct                 []string // on the command line of nvcc or hipcc
	host, linker           []string // in response files
	forced                 []string // headers that each source includes first
	cxxStandard, cStandard []string
	relocatable            bool
}

var (
	// takesValue maps the options that have a value, attached or as the next word, to one spelling.
	takesValue = map[string]string{
		"-D": "-D", "--define-macro": "-D", "-U": "-U", "--undefine-macro": "-U", "-I": "-I", "--include-path": "-I",
		"-isystem": "-isystem", "-iquote": "-iquote", "-idirafter": "-idirafter", "-include": "-include", "--pre-include": "-include",
		"-l": "-l", "-L": "-L", "-Xlinker": "-Xlinker", "-Xcompiler": "-Xcompiler", "--compiler-options": "-Xcompiler",
		"-std": "-std", "--std": "-std", "-fmad": "--fmad", "--fmad": "--fmad", "-rdc": "-rdc", "--relocatable-device-code": "-rdc",
		"-arch": "-arch", "--gpu-architecture": "-arch", "--offload-arch": "-arch", "--amdgpu-target": "-arch",
		"-gencode": "-gencode", "--generate-code": "-gencode", "-Xptxas": "-Xptxas", "--ptxas-options": "-Xptxas",
		"-maxrregcount": "-maxrregcount", "--maxrregcount": "-maxrregcount", "-ccbin": "-ccbin", "--compiler-bindir": "-ccbin",
	}
	architecture = map[driver.Backend]*regexp.Regexp{
		driver.NVIDIA: regexp.MustCompile(`^(sm|compute)_\d+[af]?$`),
		driver.AMD:    regexp.MustCompile(`^gfx[0-9a-z-]+(:[a-z]+[+-])*$`),
	}
	// plainWord means the same to a shell as it does to us.
	plainWord = regexp.MustCompile(`^[\w=,.:/+-]+$`)
)

func optionError(message string) error { return &driver.CompileError{Message: message} }

func (c *compiler) parse(words []string) (o options, err error) {
	for i := 0; i < len(words); i++ {
		word := words[i]
		name, value, attached := strings.Cut(word, "=")
		if len(word) > 2 && word[0] == '-' && strings.ContainsRune("DUIlL", rune(word[1])) && word != "-lineinfo" {
			name, value, attached = word[:2], strings.TrimSpace(word[2:]), true
		}
		if name = takesValue[name]; name == "" {
			name, value = word, ""
		} else if !attached {
			if i++; i == len(words) {
				return o, optionError("the option " + word + " needs a value")
			}
			value = words[i]
		}
		if err := c.add(&o, name, value); err != nil {
			return o, err
		}
	}
	if len(o.architectures) == 0 {
		if !architecture[c.target.Backend].MatchString(c.target.Arch) {
			return o, unknownTarget(c.target.Arch)
		}
		o.architectures = []string{c.target.Arch}
	}
	if i := slices.IndexFunc(o.direct, func(word string) bool { return !plainWord.MatchString(word) }); i >= 0 {
		return o, optionError(filepath.Base(c.path) + " would hand the option " + o.direct[i] + " to a shell")
	}
	return o, nil
}

func unknownTarget(name string) error {
	return optionError(name + " is not a target such as sm_90 or gfx942")
}

func (c *compiler) add(o *options, name, value string) error {
	if c.take(o, name, value) {
		return nil
	}
	switch name {
	case "":
	case "-arch":
		// The other vendor's is passed over, so that one list of options serves both.
		if architecture[c.target.Backend].MatchString(value) {
			o.architectures = append(o.architectures, value)
		} else if value != "native" && !architecture[driver.NVIDIA].MatchString(value) && !architecture[driver.AMD].MatchString(value) {
			return unknownTarget(value)
		}
	case "-std":
		if strings.Contains(value, "++") {
			o.cxxStandard = []string{"-std=" + value}
		} else {
			o.cStandard = []string{"-std=" + value}
		}
	case "-rdc":
		o.relocatable = value == "true"
	case "-fgpu-rdc":
		o.relocatable = true
	case "-include":
		if _, err := os.Stat(value); err == nil {
			value, _ = filepath.Abs(value) // the working folder exists, as Stat shows
		}
		o.forced = append(o.forced, value)
	case "-Xcompiler":
		o.host = append(o.host, strings.Split(value, ",")...)
		o.linker = append(o.linker, strings.Split(value, ",")...)
	case "-L":
		folder, _ := filepath.Abs(value) // else the compile fails too
		o.linker = append(o.linker, name, value, "-Xlinker", "-rpath="+folder)
	case "-l", "-Xlinker":
		o.linker = append(o.linker, name, value)
	case "-D", "-U", "-I", "-isystem", "-iquote", "-idirafter":
		o.host = append(o.host, name, value)
	default:
		if strings.HasPrefix(name, "-") && !strings.HasPrefix(name, "-Wl,") {
			o.host = append(o.host, name)
		}
		o.linker = append(o.linker, name) // as -fopenmp and -pthread need
	}
	return nil
}
