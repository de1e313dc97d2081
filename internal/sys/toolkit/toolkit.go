// Package toolkit finds the CUDA toolkit and ROCm. It only looks at files: it
// loads no library and starts no process.
package toolkit

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/hip/driver"
)

// vendor says how to recognise one maker's toolkit.
type vendor struct {
	name      string
	variables []string // environment variables that name its folder
	compiler  string
	folders   []string // glob patterns of the usual install folders
	// runtimeCompilers are the supported versions of NVRTC or hiprtc, newest first.
	runtimeCompilers []string
}

var (
	cuda = &vendor{
		name:             "the CUDA toolkit (12 or 13)",
		variables:        []string{"CUDA_PATH", "CUDA_HOME"},
		compiler:         "nvcc",
		folders:          []string{"/usr/local/cuda", "/usr/local/cuda-1[23]*", "/opt/cuda"},
		runtimeCompilers: []string{"libnvrtc.so.13", "libnvrtc.so.12"},
	}
	rocm = &vendor{
		name:             "ROCm (6 or 7)",
		variables:        []string{"ROCM_PATH", "HIP_PATH"},
		compiler:         "hipcc",
		folders:          []string{"/opt/rocm", "/opt/rocm-[67]*"},
		runtimeCompilers: []string{"libhiprtc.so.7", "libhiprtc.so.6"},
	}
)

// Toolkit is an installed CUDA toolkit or ROCm, which may lack some of its parts.
type Toolkit struct {
	Root   string
	vendor *vendor
}

// CUDA finds the CUDA toolkit by CUDA_PATH or CUDA_HOME, by nvcc on PATH, in the
// usual folders, or where the system loader finds NVRTC. Its error, like all of
// this package's, is a *driver.UnavailableError.
func CUDA() (Toolkit, error) { return cuda.find() }

// ROCm finds ROCm as [CUDA] does, by ROCM_PATH, hipcc and hiprtc.
func ROCm() (Toolkit, error) { return rocm.find() }

func (v *vendor) find() (Toolkit, error) {
	for root := range v.candidates {
		t := Toolkit{Root: root, vendor: v}
		if firstFile(t.libraryFolders(), v.runtimeCompilers) != "" || t.ownCompiler() != "" {
			return t, nil
		}
	}
	if library := SystemLibrary(v.runtimeCompilers...); library != "" {
		return Toolkit{Root: rootOfLibrary(library), vendor: v}, nil
	}
	return Toolkit{}, v.lacks("neither " + v.compiler + " nor " + strings.Join(v.runtimeCompilers, " or ") + " was found")
}

// candidates yields the folders that may hold the toolkit, best first. It searches lazily.
func (v *vendor) candidates(yield func(root string) bool) {
	for _, variable := range v.variables {
		if folder := os.Getenv(variable); folder != "" {
			if root, err := filepath.Abs(folder); err == nil && !yield(root) {
				return
			}
		}
	}
	if compiler, err := exec.LookPath(v.compiler); err == nil {
		if compiler, err = filepath.EvalSymlinks(compiler); err == nil && !yield(filepath.Dir(filepath.Dir(compiler))) {
			return
		}
	}
	for _, pattern := range v.folders {
		versions, _ := filepath.Glob(pattern) // fails only for a malformed pattern
		for _, root := range slices.Backward(versions) {
			if !yield(root) {
				return
			}
		}
	}
}

func rootOfLibrary(path string) string {
	folder := filepath.Dir(path)
	if filepath.Base(folder) == multiarch {
		folder = filepath.Dir(folder)
	}
	return filepath.Dir(folder)
}

func (v *vendor) lacks(reason string) error {
	return &driver.UnavailableError{Reason: reason, Remedy: fmt.Sprintf("install %s, or set %s to its folder", v.name, v.variables[0])}
}

// Folders that are named for the processor: Debian's, and the CUDA toolkit's.
var (
	multiarch  = map[string]string{"amd64": "x86_64-linux-gnu", "arm64": "aarch64-linux-gnu"}[runtime.GOARCH]
	cudaTarget = map[string]string{"amd64": "targets/x86_64-linux", "arm64": "targets/sbsa-linux"}[runtime.GOARCH]
)

func (t Toolkit) libraryFolders() []string {
	return t.existing("lib64", "lib", cudaTarget+"/lib", "lib/"+multiarch)
}

func (t Toolkit) ownCompiler() string {
	return firstFile([]string{filepath.Join(t.Root, "bin")}, []string{t.vendor.compiler})
}

// Compiler is the path of nvcc or hipcc.
func (t Toolkit) Compiler() (string, error) {
	onPath, _ := exec.LookPath(t.vendor.compiler)
	if path := cmp.Or(t.ownCompiler(), onPath); path != "" {
		return path, nil
	}
	return "", t.vendor.lacks(fmt.Sprintf("%s is neither in %s nor on PATH", t.vendor.compiler, t.Root))
}

// RuntimeCompiler is the path of NVRTC's or hiprtc's library.
func (t Toolkit) RuntimeCompiler() (string, error) { return t.Library(t.vendor.runtimeCompilers...) }

// RuntimeCompilerVersion is as much of NVRTC's or hiprtc's version as its file's name gives, such as "13.0.88".
func (t Toolkit) RuntimeCompilerVersion() string {
	path, _ := t.RuntimeCompiler() // empty if there is none
	path, _ = filepath.EvalSymlinks(path)
	_, version, _ := strings.Cut(filepath.Base(path), ".so.")
	version, _, _ = strings.Cut(version, "-") // a commit follows
	return version
}

// Library is the path of the first of the named libraries that the toolkit has,
// or else that the system loader would find.
func (t Toolkit) Library(sonames ...string) (string, error) {
	if path := firstFile(t.libraryFolders(), sonames); path != "" {
		return path, nil
	}
	if path := SystemLibrary(sonames...); path != "" {
		return path, nil
	}
	return "", t.vendor.lacks(fmt.Sprintf("there is no %s in %s or the system's folders", strings.Join(sonames, " or "), t.Root))
}

// Includes lists the folders of the toolkit's headers.
func (t Toolkit) Includes() []string {
	if own := t.existing(cudaTarget+"/include", cudaTarget+"/include/cccl"); len(own) > 0 {
		return own
	}
	return t.existing("include", "include/cccl")
}

// Folders lists all that has to be readable for the toolkit to work.
func (t Toolkit) Folders() []string {
	folders := []string{t.Root}
	if library, err := t.RuntimeCompiler(); err == nil && !strings.HasPrefix(library, t.Root+"/") {
		folders = append(folders, filepath.Dir(library))
	}
	return folders
}

func (t Toolkit) existing(folders ...string) []string {
	var paths []string
	for _, folder := range folders {
		if info, err := os.Stat(filepath.Join(t.Root, folder)); err == nil && info.IsDir() {
			paths = append(paths, filepath.Join(t.Root, folder))
		}
	}
	return paths
}

// firstFile is empty if no folder has any of the names. Earlier names win.
func firstFile(folders, names []string) string {
	for _, name := range names {
		for _, folder := range folders {
			path := filepath.Join(folder, name)
			if info, err := os.Stat(path); err == nil && !info.IsDir() && filepath.IsAbs(path) {
				return path
			}
		}
	}
	return ""
}

// SystemLibrary looks where the system loader does: in LD_LIBRARY_PATH, and
// among the paths in its cache, each of which ends with a NUL. It is empty if there is no such library.
func SystemLibrary(sonames ...string) string {
	folders := filepath.SplitList(os.Getenv("LD_LIBRARY_PATH"))
	cache, _ := os.ReadFile("/etc/ld.so.cache") // not every system has one
	for entry := range strings.SplitSeq(string(cache), "\x00") {
		if start := strings.IndexByte(entry, '/'); start >= 0 && slices.Contains(sonames, filepath.Base(entry)) {
			folders = append(folders, filepath.Dir(entry[start:]))
		}
	}
	return firstFile(folders, sonames)
}
