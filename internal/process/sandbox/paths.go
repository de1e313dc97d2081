package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/hiploader/hiploader/internal/sys/toolkit"
)

// Only part of /etc is listed, because a plugin that runs as root could read
// every secret there.
var systemPatterns = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/gnu/store", "/proc", "/sys",
	"/opt/rocm*", "/opt/amdgpu*", "/opt/cuda*", "/opt/nvidia", "/opt/rh", "/run/opengl-driver",
	"/dev/random", "/dev/urandom",
	"/etc/ld.so.*", "/etc/localtime", "/etc/locale.alias", "/etc/*-release", "/etc/debian_version",
	"/etc/passwd", "/etc/group", "/etc/nsswitch.conf", "/etc/hosts", "/etc/host.conf", "/etc/resolv.conf",
	"/etc/gai.conf", "/etc/services", "/etc/protocols", "/etc/ssl/certs", "/etc/ssl/openssl.cnf",
	"/etc/pki/ca-trust", "/etc/OpenCL", "/etc/clang", "/etc/nvidia",
}

var devicePatterns = []string{
	"/dev/null", "/dev/zero", "/dev/full", "/dev/nvidia*", "/dev/dxg", "/dev/kfd", "/dev/dri/renderD*",
}

// systemPaths leaves out what is absent or covered already: each rule adds to every start.
var systemPaths = sync.OnceValue(func() (paths []string) {
	for _, path := range slices.Concat(expand(systemPatterns), loaderFolders()) {
		if path = resolve(path); path != "" && !within(path, paths) {
			paths = append(paths, path)
		}
	}
	return paths
})

var devicePaths = sync.OnceValue(func() []string { return expand(devicePatterns) })

// loaderFolders lists the folders that ldconfig has been told about.
func loaderFolders() (folders []string) {
	for _, file := range expand([]string{"/etc/ld.so.conf", "/etc/ld.so.conf.d/*.conf"}) {
		text, _ := os.ReadFile(file) // an unreadable file names no folder
		for line := range strings.Lines(string(text)) {
			line, _, _ = strings.Cut(line, "#")
			if line = strings.TrimSpace(line); filepath.IsAbs(line) {
				folders = append(folders, line)
			}
		}
	}
	return folders
}

func expand(patterns []string) (paths []string) {
	for _, pattern := range patterns {
		matches, _ := filepath.Glob(pattern) // a malformed pattern matches nothing
		paths = append(paths, matches...)
	}
	return paths
}

// toolPaths lists the compilers, the toolkits and the search paths that the
// environment names, with links resolved and without the system's own.
func toolPaths() (paths []string) {
	for _, name := range []string{"LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"} {
		paths = append(paths, filepath.SplitList(os.Getenv(name))...)
	}
	key := strings.Join(os.Environ(), "\x00")
	folders, known := compilerFolders.Load(key)
	if !known {
		folders = resolveAll(installations(compilers()), toolkitFolders())
		compilerFolders.Store(key, folders)
	}
	return slices.DeleteFunc(append(resolveAll(paths), folders.([]string)...), func(path string) bool { return within(path, systemPaths()) })
}

func compilers() []string {
	return strings.Fields(os.Getenv("CC") + " " + os.Getenv("CXX") + " cc c++ g++ clang++ gcc as ld")
}

// compilerFolders, by environment, saves a search for every start.
var compilerFolders sync.Map

func toolkitFolders() (folders []string) {
	for _, find := range []func() (toolkit.Toolkit, error){toolkit.CUDA, toolkit.ROCm} {
		if kit, err := find(); err == nil {
			own := kit.Folders()
			// A toolkit that was installed into a home, or its .local, is only some of that folder.
			if root := resolve(kit.Root); isBroad(root) || filepath.Base(root) == ".local" {
				own = append(own[1:], programFolders(root)...)
			}
			folders = append(folders, own...)
		}
	}
	return folders
}

// installations lists the parts of each program's prefix that a compiler
// uses. The whole prefix may be a home folder.
func installations(programs []string) (folders []string) {
	for _, program := range programs {
		path, err := exec.LookPath(program)
		if err == nil {
			path, err = filepath.EvalSymlinks(path)
		}
		if err != nil || strings.HasPrefix(path, "/usr/") {
			continue
		}
		folders = append(folders, path)
		folders = append(folders, programFolders(filepath.Dir(filepath.Dir(path)))...)
	}
	return folders
}

func programFolders(prefix string) (folders []string) {
	for _, part := range []string{"bin", "lib", "lib32", "lib64", "libexec", "include", "*-linux-gnu", "nvvm", "targets", "llvm", "amdgcn"} {
		folders = append(folders, expand([]string{filepath.Join(prefix, part)})...)
	}
	return folders
}
