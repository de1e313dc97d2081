package vendorcc

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/falloff"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

// hipcc builds against ROCm's own headers and runtime: nothing of ours goes in.
type hipcc struct{}

var nvidiaOption = lazy.Regexp(`^--?(gencode|Xptxas|maxrregcount|ccbin|lineinfo|G|(expt-)?extended-lambda|expt-relaxed-constexpr)$`)

func (hipcc) take(o *options, name, value string) bool {
	switch {
	case name == "-l" && strings.HasPrefix(value, "cudart"), nvidiaOption().MatchString(name):
	case name == "--fmad" && value == "false":
		o.host = append(o.host, "-ffp-contract=off")
	case name == "--fmad":
		o.host = append(o.host, "-ffp-contract=fast")
	case name == "--use_fast_math" || name == "-use_fast_math":
		o.host = append(o.host, "-ffast-math")
	default:
		return false
	}
	return true
}

func (hipcc) extraSources() []driver.SourceFile { return nil }

func (hipcc) wrapCalls(*build, []string) (source driver.SourceFile, linker []string) {
	return source, nil
}

func (hipcc) shared(b *build) (args []string) {
	for _, arch := range b.architectures {
		args = append(args, "--offload-arch="+arch)
	}
	if b.relocatable {
		args = append(args, "-fgpu-rdc")
	}
	return args
}

func (h hipcc) compile(b *build, source driver.SourceFile) (direct, filed []string) {
	if isC(source) {
		// Without a target, hipcc would go looking for a GPU.
		return append(h.shared(b), "-x", "c"), []string{"-Wno-unused-command-line-argument", "-D__HIP_PLATFORM_AMD__", "-idirafter", filepath.Join(b.kit.Root, "include")}
	}
	return append(h.shared(b), "-x", "hip"), nil
}

// translate marks the source itself, as hipcc preprocesses it once for the host and once for each GPU.
func (hipcc) translate(u *unit, text string) (log string, err error) {
	extension := ".cpp"
	if isC(u.source) {
		extension = ".c"
	}
	const onlyOnHost = "#ifdef __HIP_DEVICE_COMPILE__\n#define " + falloff.Function + "(...)\n#endif\n"
	err = falloff.Compile(onlyOnHost+text, u.alone, func(text string) (err error) {
		log, err = u.step(text, extension, slices.Concat(u.direct, []string{"-c", "-o", u.path(".o")}, u.listReads()), nil)
		return err
	})
	return log, err
}

func (h hipcc) link(b *build) (direct, filed []string) {
	filed = []string{"-Wl,-Bsymbolic,--as-needed,--build-id"}
	if hiprtc, err := b.kit.RuntimeCompiler(); err == nil {
		filed = append(filed, hiprtc, "-Xlinker", "-rpath="+filepath.Dir(hiprtc))
	}
	return h.shared(b), filed
}

func (hipcc) responseFile(path string) []string { return []string{"@" + path} }
