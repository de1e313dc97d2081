// Package sanitizer lets libraries that were built with -fsanitize run in a plugin.
// It finds the runtime that the process must start with, sets the sanitizers'
// options, and turns their reports into faults.
package sanitizer

import (
	"bytes"
	"cmp"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

// ExitStatus is that of a process which a sanitizer has ended, as [Options] sets it.
const ExitStatus = 86

// Crashes are left to the tracer, so that they read the same with and without a sanitizer.
const common = "exitcode=86:halt_on_error=1:color=never:allow_addr2line=1:handle_segv=0:handle_sigbus=0:handle_sigfpe=0:use_sigaltstack=0"

// Older leak checkers take some blocks of thread-local variables for those of glibc 2.19, and then scan a wild range.
// They find those blocks without this interceptor, as the dynamic linker's own allocations.
const leakChecking = common + ":intercept_tls_get_addr=0"

// Options holds each sanitizer's variable, with the settings that make its first
// report end the process. The user's own settings are to follow, after a colon.
var Options = map[string]string{
	"ASAN_OPTIONS":  leakChecking + ":protect_shadow_gap=0", // CUDA maps memory there
	"LSAN_OPTIONS":  leakChecking + ":max_leaks=20",
	"TSAN_OPTIONS":  common + ":atexit_sleep_ms=0",
	"UBSAN_OPTIONS": common + ":print_stacktrace=1",
}

// Runtime is what a process needs before it can load a sanitized library.
type Runtime struct {
	// Preload is the value for LD_PRELOAD. It is empty if none is needed.
	Preload string
	// Traces says that it checks for leaks, for which it uses ptrace on its own process.
	Traces bool
}

// PreloadVariable tells a plugin which part of LD_PRELOAD is [Runtime.Preload].
const PreloadVariable = "HIPLOADER_SANITIZER"

// Prepare runs as a plugin starts. It keeps the runtime out of the programs that the plugin starts, such as compilers.
func Prepare() {
	if preload := os.Getenv(PreloadVariable); preload != "" {
		stopLeakRecursion()
		os.Setenv("LD_PRELOAD", strings.TrimPrefix(strings.TrimPrefix(os.Getenv("LD_PRELOAD"), preload), ":"))
	}
}

// RefuseCPUDevice is an error under ThreadSanitizer. It cannot see how Go orders
// the threads that run kernels, and would report races in any kernel.
func RefuseCPUDevice() error {
	if !strings.Contains(os.Getenv(PreloadVariable), "tsan") {
		return nil
	}
	return &driver.UnavailableError{Reason: "ThreadSanitizer cannot follow kernels on the CPU device", Remedy: "use it on host code alone, or with a GPU"}
}

// kinds are in the order of preference: the runtimes of the first two contain those of the last two.
var kinds = []string{"asan", "tsan", "lsan", "ubsan"}

var (
	runtimeName = lazy.Regexp(`^lib(?:clang_rt\.)?((?:a|t|l|ub|hwa)san)[-_.][\w.-]+$`)
	runtimeCall = lazy.Regexp(`^__(\w+san)_(?:init$|handle_|do_leak_check$)`)
)

// Find returns the runtime for a library and its dependencies, which are the image,
// if there is one, and the files. Whatever is no library is passed over.
func Find(image []byte, paths []string) (Runtime, error) {
	needs := map[string]need{}
	usesCxx := readNeeds(bytes.NewReader(image), needs)
	for _, path := range paths {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || runtimeName().MatchString(filepath.Base(path)) {
			continue
		}
		if file, err := os.Open(path); err == nil { // else dlopen will say what is wrong
			usesCxx = readNeeds(file, needs) || usesCxx
			file.Close()
		}
	}
	for kind := range needs {
		if !slices.Contains(kinds, kind) {
			return Runtime{}, fmt.Errorf("the library is built with %s, which works only if the whole program is: use -fsanitize=address, undefined, leak or thread", kind)
		}
	}
	for _, kind := range kinds {
		need, needed := needs[kind]
		if !needed || kind == "ubsan" && need.linked != "" { // dlopen can load that one
			continue
		}
		// The library's run path is not searched: a library must not choose what the process starts with.
		preload := need.linked
		if preload == "" || strings.HasPrefix(preload, "libclang_rt") {
			preload = cmp.Or(installed(kind, need.clangVersion), preload)
		}
		if preload == "" {
			return Runtime{}, &driver.UnavailableError{
				Reason: fmt.Sprintf("the library is built with a sanitizer, and its compiler's shared %s runtime was not found", kind),
				Remedy: fmt.Sprintf("install it (on Debian and Ubuntu: libclang-rt-%s-dev), or build with g++", cmp.Or(need.clangVersion, "N")),
			}
		}
		if usesCxx && kind == "asan" { // it looks for __cxa_throw only at the start
			preload += ":" + cxxLibrary
		}
		return Runtime{Preload: preload, Traces: kind == "asan" || kind == "lsan"}, nil
	}
	return Runtime{}, nil
}

// need is a library's use of one sanitizer.
type need struct {
	linked       string // the runtime's name, if the library is linked with it, as by GCC
	clangVersion string // the major version, if clang built it
}

var clangComment = lazy.Regexp(`clang version (\d+)`)

const cxxLibrary = "libstdc++.so.6"

func readNeeds(library io.ReaderAt, needs map[string]need) (usesCxx bool) {
	defer func() { _ = recover() }() // debug/elf can panic on a damaged file
	file, err := elf.NewFile(library)
	if err != nil {
		return false
	}
	names := sectionOf(file, ".dynstr")
	if usesCxx = bytes.Contains(names, []byte(cxxLibrary)); !bytes.Contains(names, []byte("san")) {
		return usesCxx
	}
	libraries, _ := file.ImportedLibraries()
	for _, name := range libraries {
		if match := runtimeName().FindStringSubmatch(name); match != nil {
			needs[match[1]] = need{linked: name}
		}
	}
	var unlinked need
	if match := clangComment().FindSubmatch(sectionOf(file, ".comment")); match != nil {
		unlinked.clangVersion = string(match[1])
	}
	symbols, _ := file.ImportedSymbols()
	for _, symbol := range symbols {
		if match := runtimeCall().FindStringSubmatch(symbol.Name); match != nil {
			needs[match[1]] = cmp.Or(needs[match[1]], unlinked)
		}
	}
	return usesCxx
}

// sectionOf does not inflate a compressed section, whose size only the file vouches for.
func sectionOf(file *elf.File, name string) []byte {
	section := file.Section(name)
	if section == nil || section.Flags&elf.SHF_COMPRESSED != 0 {
		return nil
	}
	data, _ := section.Data() // a damaged section names nothing
	return data
}

// installed finds a runtime that the compiler left for a program to link.
func installed(kind, clangVersion string) string {
	machine := map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH]
	patterns := []string{"/usr/lib/gcc/" + machine + "*/*/lib" + kind + ".so"}
	// Clang has no shared LeakSanitizer, and up to 15 its shared ThreadSanitizer crashes as it starts. GCC's serve instead.
	if major, err := strconv.Atoi(clangVersion); err == nil && kind != "lsan" && (kind != "tsan" || major > 15) {
		prefixes := []string{"/usr", "/usr/lib/llvm-" + clangVersion, "/opt/rocm/llvm"}
		for _, name := range append(strings.Fields(os.Getenv("CXX")), "clang++") {
			if path, err := exec.LookPath(name); err == nil {
				path, _ = filepath.EvalSymlinks(path) // it has just been found
				prefixes = append(prefixes, filepath.Dir(filepath.Dir(path)))
			}
		}
		name := "libclang_rt." + strings.Replace(kind, "ubsan", "ubsan_standalone", 1)
		patterns = nil
		for _, prefix := range prefixes {
			folder := prefix + "/lib*/clang/" + clangVersion + "*/lib/"
			patterns = append(patterns, folder+"linux/"+name+"-"+machine+".so", folder+machine+"-*/"+name+".so")
		}
	}
	for _, pattern := range patterns {
		if found, _ := filepath.Glob(pattern); len(found) > 0 {
			return found[len(found)-1]
		}
	}
	return ""
}
