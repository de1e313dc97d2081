// Package cpu compiles HIP for the CPU device with the system's g++ or
// clang++: it preprocesses, rewrites (package rewrite), compiles, links, and
// adds the manifest that describes the result.
package cpu

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/run"
	"github.com/hiploader/hiploader/internal/sys/isa"
)

// toolchain is a C++ compiler and what it builds for.
type toolchain struct {
	path     string
	clang    bool
	level    isa.Level
	warpSize int
}

// Find is the C++ compiler's path: the program that CXX names, else g++, else clang++.
func Find() (string, error) {
	const remedy = "install g++ or clang++ (on Debian and Ubuntu: apt install g++)"
	if words := strings.Fields(os.Getenv("CXX")); len(words) > 0 {
		name := words[0]
		if launcher := filepath.Base(name); len(words) > 1 && (launcher == "ccache" || launcher == "sccache") {
			name = words[1]
		}
		path, err := exec.LookPath(name)
		if err != nil {
			return "", &driver.UnavailableError{Reason: fmt.Sprintf("the C++ compiler that CXX names, %s, was not found", name), Remedy: "unset CXX, or " + remedy}
		}
		return path, nil
	}
	for _, name := range []string{"g++", "clang++", "c++"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", &driver.UnavailableError{Reason: "the CPU device needs a C++ compiler, and none is on PATH", Remedy: remedy}
}

func newToolchain(target driver.Target) (toolchain, error) {
	level, err := findLevel(target.Arch)
	if err != nil {
		return toolchain{}, err
	}
	path, err := Find()
	if err != nil {
		return toolchain{}, err
	}
	resolved, _ := filepath.EvalSymlinks(path)
	clang := strings.Contains(filepath.Base(path)+filepath.Base(resolved), "clang")
	return toolchain{path: path, clang: clang, level: level, warpSize: cmp.Or(target.WarpSize, isa.DefaultWarpSize)}, nil
}

func findLevel(arch string) (isa.Level, error) {
	level, ok := isa.Find(arch)
	if !ok {
		var known []string
		for _, level := range isa.Levels() {
			known = append(known, level.Name)
		}
		return level, driver.Errorf(driver.InvalidValue, "unknown target %q: on this machine the CPU device's are %s", arch, strings.Join(known, ", "))
	}
	return level, nil
}

func (t toolchain) Identity() string {
	return fmt.Sprintln("cpu", codeobject.CPUVersion, t.level.Name, t.warpSize, run.Identity(t.path))
}
