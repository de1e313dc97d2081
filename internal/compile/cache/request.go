package cache

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

// Request is all that decides a compile's result, other than files on disk.
type Request struct {
	Target   driver.Target
	Compiler string // its identity
	Sources  []driver.SourceFile
	Options  []string
	Settings [][]string // whatever else
}

// Variables that compilers read: lists of folders, then lists of options, then the rest.
var (
	pathVariables   = []string{"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"}
	optionVariables = []string{
		"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVRTC_APPEND_FLAGS", "HIPCC_COMPILE_FLAGS_APPEND", "HIPCC_LINK_FLAGS_APPEND",
		"HIPRTC_COMPILE_OPTIONS_APPEND", "HIPRTC_LINK_OPTIONS_APPEND", "AMD_COMGR_DRIVER_OPTIONS_APPEND",
	}
	allVariables = slices.Concat(pathVariables, optionVariables, []string{
		"GCC_EXEC_PREFIX", "COMPILER_PATH", "CCC_OVERRIDE_OPTIONS", "NVCC_CCBIN", "HIP_CLANG_PATH", "LD_RUN_PATH", "SOURCE_DATE_EPOCH",
	})
)

type key [sha256.Size]byte

// keys name a request's entry: for one working folder, and for code that read
// nothing through the working folder.
type keys struct{ here, anywhere key }

func (r Request) keys(workDir string) keys {
	hash := sha256.New()
	add := func(words ...string) {
		fmt.Fprintln(hash, len(words))
		for _, word := range words {
			fmt.Fprintln(hash, len(word))
			hash.Write([]byte(word))
		}
	}
	add(entryVersion, release(), fmt.Sprint(r.Target), r.Compiler)
	for _, name := range allVariables {
		add(os.Getenv(name))
	}
	add(r.Options...)
	add(fmt.Sprint(len(r.Settings)))
	for _, setting := range r.Settings {
		add(setting...)
	}
	for _, source := range r.Sources {
		add(source.Path, source.Text)
	}
	anywhere := key(hash.Sum(nil))
	add(workDir)
	return keys{here: key(hash.Sum(nil)), anywhere: anywhere}
}

// release is this module's version. Its own rewriting of source is part of every compiler.
var release = sync.OnceValue(func() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			if strings.HasSuffix(module.Path, "/hiploader") {
				return module.Version
			}
		}
	}
	return ""
})

// optionWords also holds the options of the environment, and those wrapped in -Wl, and the like.
func (r Request) optionWords() []string {
	var words []string
	for _, option := range r.Options {
		if strings.HasPrefix(option, "-W") || strings.HasPrefix(option, "-X") {
			words = append(words, strings.Split(option, ",")...)
		} else {
			words = append(words, option)
		}
	}
	for _, name := range optionVariables {
		words = append(words, strings.Fields(os.Getenv(name))...)
	}
	return words
}

// These name files that change the code, but that no compiler lists as read.
var hiddenOption = lazy.Regexp(`^(@|--?options-file|-optf|--?specs|--config|-fplugin|-fprofile-use|-fprofile-instr-use)`)

func (r Request) hasHiddenOptions() bool {
	return slices.ContainsFunc(r.optionWords(), hiddenOption().MatchString)
}

var searchOption = lazy.Regexp(`^(-I|-L|-l|-iquote|-isystem|-idirafter|--include-path|--include-directory|--system-include|--library-path)=?(.*)$`)

// search returns the folders in which the compiler may look for a file, and
// the names of the libraries that it is to look for.
func (r Request) search() (folders, libraries []string) {
	folders = []string{".", "/usr/local/include", "/usr/include"}
	for _, source := range r.Sources {
		folders = append(folders, parent(source.Path))
	}
	for _, name := range pathVariables {
		folders = append(folders, filepath.SplitList(os.Getenv(name))...)
	}
	words := r.optionWords()
	for i, word := range words {
		match := searchOption().FindStringSubmatch(word)
		if match == nil {
			continue
		}
		value := match[2]
		if value == "" && i+1 < len(words) {
			value = words[i+1]
		}
		if match[1] == "-l" {
			libraries = append(libraries, "lib"+value+".so", "lib"+value+".a")
		} else {
			folders = append(folders, value)
		}
	}
	slices.Sort(folders)
	return slices.DeleteFunc(slices.Compact(folders), func(folder string) bool { return folder == "" }), libraries
}

// parent is filepath.Dir without cleaning, which would misread "link/..".
func parent(path string) string {
	switch last := strings.LastIndexByte(path, '/'); last {
	case -1:
		return "."
	case 0:
		return "/"
	default:
		return path[:last]
	}
}
