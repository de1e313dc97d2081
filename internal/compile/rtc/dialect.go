package rtc

import (
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/run"
	"github.com/hiploader/hiploader/internal/sys/toolkit"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

// dialect is all that differs between NVRTC and hiprtc.
type dialect struct {
	name        string
	prefix      string // of its functions, and the name of its folder of headers
	findToolkit func() (toolkit.Toolkit, error)

	archOption     string
	quotedIncludes string   // the option that adds a folder for #include "file"
	defaults       []string // options that the caller may override
	rules          []optionRule
	ownOptions     func(toolkit.Toolkit, run.Scratch) []string
	filesRead      func(run.Scratch) ([]string, error)

	// setUp runs once the library is loaded. It may add options, or say why the compile cannot be done.
	setUp func(*build) error
	// programName is what the library is told that the source is called.
	programName func(scratch run.Scratch) string
	// rejectsMarks is set if a header may not begin with a byte order mark.
	rejectsMarks bool
	// sharedHeaders are those of package headers that the prelude includes.
	sharedHeaders []string
	// builtIn lists further headers that are supplied empty, as the compiler has their contents.
	builtIn []string
	// onDemand lists headers that the other compilers have built in, and that
	// are too slow to include in every program.
	onDemand []onDemandHeader
}

type onDemandHeader struct {
	name   string
	needed lazy.Pattern // matches the log of a compile that lacked it
}

var dialects = map[driver.Backend]*dialect{driver.NVIDIA: nvrtc, driver.AMD: hiprtc}

var bfloatHeader = onDemandHeader{"hip/hip_bf16.h", lazy.Regexp(`bfloat16`)}
