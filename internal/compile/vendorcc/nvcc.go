package vendorcc

import (
	_ "embed"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/falloff"
	"github.com/hiploader/hiploader/internal/compile/run"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

type nvcc struct{}

const asCUDA = "--x=cu"

// shimFolder begins the names of our own sources.
const shimFolder = "hiploader/"

var (
	//go:embed shim/refusals.c
	refusalsSource string
	wrapped        = lazy.Regexp(`__wrap_(\w+)\(|WRAP_\w+\((\w*cuda\w+)\)`)

	deviceLambda = lazy.Regexp(`\]\s*__(host|device)__|EXTENDED_LAMBDA`)

	// hostOption matches what nvcc's host compiler takes.
	hostOption = lazy.Regexp(`^(-[WfmOgw]|-pthread|-pedantic|-rdynamic|-static-lib|[^-])`)
	nvccOption = lazy.Regexp(`^-(ftz=|forward-unknown|m64|Werror[= ](all-warnings|cross)|Wno-deprecated-gpu)`)
	amdOption  = lazy.Regexp(`^-(f(no-)?(gpu|hip)-.*|m(no-)?(unsafe-fp-atomics|cumode|wavefrontsize64))$`)
)

func (nvcc) take(o *options, name, value string) bool {
	switch {
	case name == "-fgpu-rdc":
		return false
	case name == "-l" && (value == "amdhip64" || value == "hiprtc" || strings.HasPrefix(value, "cudart")), amdOption().MatchString(name):
	case name == "-ffast-math":
		o.direct = append(o.direct, "--use_fast_math")
	case name == "-ffp-contract=off":
		o.direct, o.host = append(o.direct, "--fmad=false"), append(o.host, name)
	case slices.Contains([]string{"--fmad", "-gencode", "-Xptxas", "-maxrregcount", "-ccbin"}, name):
		o.direct = append(o.direct, name+"="+value)
	case value == "" && (nvccOption().MatchString(name) || !hostOption().MatchString(name)):
		o.direct = append(o.direct, name)
	default:
		return false
	}
	return true
}

func (nvcc) extraSources() []driver.SourceFile {
	return []driver.SourceFile{{Path: shimFolder + "refusals.c", Text: refusalsSource}}
}

func (nvcc) shared(b *build) []string {
	args := slices.Clone(b.direct)
	for _, arch := range b.architectures {
		virtual := strings.Replace(arch, "sm_", "compute_", 1)
		args = append(args, "-gencode=arch="+virtual+",code="+virtual)
		if arch != virtual {
			args = append(args, "-gencode=arch="+virtual+",code="+arch)
		}
	}
	if b.relocatable {
		args = append(args, "-rdc=true")
	}
	return args
}

func (n nvcc) compile(b *build, source driver.SourceFile) (direct, filed []string) {
	direct, filed = n.shared(b), []string{"-D__HIP_PLATFORM_NVIDIA__", "-I", b.scratch.Header("")}
	if isC(source) {
		return direct, filed
	}
	direct = append(direct, asCUDA, "--expt-relaxed-constexpr") // as HIP's language has it
	if !slices.Contains(direct, "-G") {                         // it changes no code, and lets a finding name its line
		direct = append(direct, "-lineinfo")
	}
	for _, standard := range b.cxxStandard {
		direct = append(direct, strings.Replace(standard, "gnu++", "c++", 1))
	}
	if run.Extension(source.Path) != ".cu" {
		filed = append(filed, "-D__HIPCC__")
	}
	// With unique symbols, dlclose would unload nothing.
	return direct, append(filed, "-fno-gnu-unique")
}

// translate allows device lambdas, as HIP's language does. Their option makes a small source
// take half as long again, so one that shows no sign of them is first tried without it.
func (n nvcc) translate(u *unit, text string) (log string, err error) {
	if isC(u.source) || !deviceLambda().MatchString(text) {
		if log, err = n.markAndCompile(u, text); isC(u.source) || !errors.As(err, new(*driver.CompileError)) {
			return log, err
		}
	}
	u.direct = append(u.direct, "--extended-lambda")
	return n.markAndCompile(u, text)
}

// markAndCompile stops at the preprocessed host code, which has the device code in it as data, to mark that.
func (nvcc) markAndCompile(u *unit, text string) (log string, err error) {
	toObject, listAssembled := []string{"-c", "-o", u.path(".o")}, run.ListAssemblerReads(u.path(".as.read"))
	extension := ".i"
	switch {
	case u.source.Text == refusalsSource || strings.HasPrefix(u.source.Text, callsSource):
		return u.step(text, ".c", slices.Concat(u.direct, toObject, u.listReads()), listAssembled)
	case isC(u.source):
		log, err = u.step(text, ".c", slices.Concat(u.direct, []string{"-E", "-o", u.path(extension)}), u.listReads())
	default:
		extension = ".ii"
		log, err = u.step(text, ".cpp", slices.Concat(u.direct, []string{"-cuda", "-o", u.path(extension)}, u.listReads()), nil)
	}
	if err != nil {
		return "", err
	}
	preprocessed, err := os.ReadFile(u.path(extension))
	if err != nil {
		return "", err
	}
	// With -x cu, nvcc would start again.
	direct := slices.DeleteFunc(slices.Concat(u.direct, toObject), func(word string) bool { return word == asCUDA })
	filed := append([]string{"-fpreprocessed", "-fno-show-column", "-fno-diagnostics-show-caret"}, listAssembled...) // the columns are not the user's
	var hostLog string
	err = falloff.Compile(string(preprocessed), u.alone, func(text string) (err error) {
		hostLog, err = u.step(text, extension, direct, filed)
		return err
	})
	return log + hostLog, err
}

func (n nvcc) link(b *build) (direct, filed []string) {
	// nvcc puts the response file before the objects. A group lets the libraries in it serve them.
	direct = append(n.shared(b), "-Xlinker", "--end-group")
	if !b.relocatable {
		direct = append(direct, "--no-device-link")
	}
	filed = []string{"-Wl,-Bsymbolic,--as-needed,--build-id,--start-group"}
	if nvrtc, err := b.kit.RuntimeCompiler(); err == nil {
		filed = append(filed, "-Xlinker", "-rpath="+filepath.Dir(nvrtc)) // as for cuBLAS and the toolkit's other libraries
	}
	return direct, filed
}

func (nvcc) responseFile(path string) []string { return []string{"-Xcompiler", `"@` + path + `"`} }
