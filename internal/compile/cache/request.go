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
	"github.com/hiploader/hiploader/internal/compile/option"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

// Request is all that decides a compile's result, other than files on disk.
type Request struct {
	Target   driver.Target
	Compiler string // its identity
	Sources  []driver.SourceFile
	Options  []string
	Settings [][]string // whatever else

	// Sandbox describes what the compiler may read. Code that was compiled in
	// another sandbox is served only if MayRead accepts all that it was made from.
	Sandbox string
	MayRead func(files []string) bool
}

type key [sha256.Size]byte

// keys name a request's entry. Most code is the same anywhere. Some depends on
// the working folder, and some on the sandbox as well.
type keys struct{ sandbox, here, anywhere key }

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
	for _, name := range option.Variables {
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
	here := key(hash.Sum(nil))
	add(r.Sandbox)
	return keys{sandbox: key(hash.Sum(nil)), here: here, anywhere: anywhere}
}

// release is this module's version. Each release has its own entries.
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

func (r Request) allOptions() []string { return slices.Concat(r.Options, option.FromEnvironment()) }

// These name files that change the code, but that no compiler lists as read.
var hiddenOption = lazy.Regexp(`^(@|--?options-file|-optf|--?specs|--config|-fplugin|-wrapper|-B[./]|-fprofile-use|-fprofile-instr-use)`)

func (r Request) hasHiddenOptions() bool {
	return slices.ContainsFunc(option.Unwrap(r.allOptions()), hiddenOption().MatchString)
}

// search returns the folders in which the compiler may look for a file, and
// the names of the libraries that it is to look for.
func (r Request) search() (folders, libraries []string) {
	folders = []string{".", "/usr/local/include", "/usr/include"}
	for _, source := range r.Sources {
		folders = append(folders, parent(source.Path))
	}
	for _, name := range option.SearchVariables {
		folders = append(folders, filepath.SplitList(os.Getenv(name))...)
	}
	folders = append(folders, option.Folders(r.allOptions())...)
	for _, name := range option.Libraries(r.allOptions()) {
		libraries = append(libraries, "lib"+name+".so", "lib"+name+".a")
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
