package host_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/engine"
)

const sanitized = "testdata/sanitized.cc"

var sanitizerBugs = []struct{ sanitizer, bug, message, place string }{
	{"address", "overflow", "AddressSanitizer: heap-buffer-overflow in main", "sanitized.cc:23"},
	{"address", "leak", "LeakSanitizer: 24 byte(s) leaked in 1 allocation(s)", "sanitized.cc:11"},
	{"address", "null", "null pointer write in main", "sanitized.cc:26"},
	{"undefined", "integer", "UndefinedBehaviorSanitizer: signed integer overflow", "sanitized.cc:24"},
	{"thread", "race", "ThreadSanitizer: data race", "sanitized.cc:10"},
}

func TestSanitizerReportsAreFaults(t *testing.T) {
	clangs, _ := filepath.Glob("/usr/bin/clang++-*")
	for _, compiler := range append([]string{"g++"}, clangs...) {
		t.Run(filepath.Base(compiler), func(t *testing.T) {
			t.Parallel()
			if _, err := os.Stat(strings.Replace(compiler, "clang++", "llvm-symbolizer", 1)); err != nil && compiler != "g++" {
				t.Skip(compiler, "is installed without the program that names lines")
			}
			libraries := map[string]string{}
			for _, c := range sanitizerBugs {
				call := host.Call{Path: libraries[c.sanitizer], Symbol: "main"}
				if call.Path == "" {
					call.Path = filepath.Join(t.TempDir(), "sanitized.so")
					libraries[c.sanitizer] = call.Path
					log, err := exec.Command(compiler, "-g", "-shared", "-fPIC", "-fsanitize="+c.sanitizer, sanitized, "-o", call.Path).CombinedOutput()
					if strings.Contains(string(log), "libclang_rt") {
						t.Skip(compiler, "is installed without its sanitizers")
					}
					require.NoError(t, err, "%s", log)
					requireStatus(t, report.Pass, host.RunCall(t.Context(), host.Config{}, call))
				}
				call.Args = []string{c.bug}
				step := host.RunCall(t.Context(), host.Config{}, call)
				requireStatus(t, report.Faulted, step)
				assert.Contains(t, step.Message, c.message)
				assert.Contains(t, step.Message, c.place)
			}
		})
	}
}

func TestSanitizersFromSource(t *testing.T) {
	for _, c := range []struct {
		sanitizer, file string
		args            []string
		status          report.Status
		message         string
	}{
		{"leak", sanitized, nil, report.Pass, ""},
		{"leak", sanitized, []string{"leak"}, report.Faulted, "sanitized.cc:11"},
		{"address,undefined", "testdata/sanitized.hip", nil, report.Pass, ""},
		{"address,undefined", "testdata/sanitized.hip", []string{"integer"}, report.Faulted, "signed integer overflow"},
		{"address", "testdata/sanitized_launches.hip", nil, report.Pass, ""},
		{"address", "testdata/sanitized_tls.cc", nil, report.Pass, ""},
		{"thread", "testdata/sanitized.hip", nil, report.Unavailable, "ThreadSanitizer cannot follow kernels"},
	} {
		call := engine.Call{Files: []string{c.file}, Options: []string{"-fsanitize=" + c.sanitizer}, Symbol: "main", Argv: c.args}
		engine.Run(t.Context(), engine.Config{Backend: hip.CPU}, &engine.Check{Code: call}, func(step report.Step) {
			assert.Equal(t, c.status, step.Status, "%v: %s\n%s", c, step.Message, step.Output)
			assert.Contains(t, step.Message, c.message)
		})
	}
}

func TestASanitizerThatCannotWorkIsNoFault(t *testing.T) {
	memory := build(t, `extern "C" void __msan_init(); extern "C" int lazyLoad() { __msan_init(); return 1; }`)
	step := host.RunCall(t.Context(), host.Config{}, host.Call{Path: memory})
	requireStatus(t, report.Error, step)
	assert.Contains(t, step.Message, "msan")

	inner := build(t, `int variable;`, "-fsanitize=address")
	outer := buildAs(t, filepath.Join(filepath.Dir(inner), "outer.so"), "#include <dlfcn.h>\n"+`extern "C" int lazyLoad() { return !!dlopen("`+inner+`", RTLD_NOW); }`)
	step = host.RunCall(t.Context(), host.Config{}, host.Call{Path: outer})
	requireStatus(t, report.Unavailable, step)
	assert.Contains(t, step.Message, "-fsanitize=address")
}
