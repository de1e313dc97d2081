package vendorcc

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/internal/compile/option"
	"github.com/hiploader/hiploader/internal/text/lazy"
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

// plainWord means the same to a shell as it does to us.
var plainWord = lazy.Regexp(`^[\w=,.:/+-]+$`)

func (c *compiler) parse(words []string) (o options, err error) {
	given, err := option.Split(words)
	if err != nil {
		return o, err
	}
	for _, each := range given {
		if err := c.add(&o, each.Name, each.Value); err != nil {
			return o, err
		}
	}
	if len(o.architectures) == 0 {
		if option.VendorOf(c.target.Arch) != c.target.Backend {
			return o, unknownTarget(c.target.Arch)
		}
		o.architectures = []string{c.target.Arch}
	}
	if i := slices.IndexFunc(o.direct, func(word string) bool { return !plainWord().MatchString(word) }); i >= 0 {
		return o, option.Errorf("%s would hand the option %s to a shell", filepath.Base(c.path), o.direct[i])
	}
	return o, nil
}

func unknownTarget(name string) error {
	return option.Errorf("%s is not a target such as sm_90 or gfx942", name)
}

func (c *compiler) add(o *options, name, value string) error {
	if c.take(o, name, value) {
		return nil
	}
	switch name {
	case "-x": // a file's extension says what it is
	case option.Arch:
		// The other vendor's is passed over, so that one list of options serves both.
		if vendor := option.VendorOf(value); vendor == c.target.Backend {
			o.architectures = append(o.architectures, value)
		} else if vendor == "" && value != "native" {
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
		o.forced = append(o.forced, option.Included(value))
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
