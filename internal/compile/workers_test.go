package compile

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/process/sandbox"
	"github.com/hiploader/hiploader/internal/process/supervise"
)

// eachWarmTarget gives a toolchain that keeps its workers.
func eachWarmTarget(t *testing.T, test func(*testing.T, Toolchain, driver.Target)) {
	for _, target := range targets[:2] {
		t.Run(target.Arch, func(t *testing.T) {
			tools := Toolchain{Workers: new(Workers)}
			defer tools.Workers.Close()
			test(t, tools, target)
		})
	}
}

func kernelNames(t *testing.T, result Result) (names []string) {
	file, err := codeobject.Read(result.Image)
	require.NoError(t, err)
	for _, kernel := range file.Objects[0].Kernels {
		names = append(names, kernel.Name)
	}
	return names
}

func TestAWarmWorkerNoticesEveryHeader(t *testing.T) {
	eachWarmTarget(t, func(t *testing.T, tools Toolchain, target driver.Target) {
		tools.CacheDir = t.TempDir()
		dir := t.TempDir()
		header := put(t, filepath.Join(dir, "late", "name.h"), "#define NAME first")
		compile := func(variant int, want string) {
			result, err := tools.Program(t.Context(), target, driver.Program{
				File: filepath.Join(dir, "k.hip"), Options: []string{"-I" + filepath.Dir(header)},
				Source: fmt.Sprintf("// a comment\n#include <hip/hip_fp16.h>\n#include \"name.h\"\nextern \"C\" __global__ void NAME(__half* x) { *x = %d.f; }", variant),
			})
			requireCompiled(t, err)
			assert.Equal(t, []string{want}, kernelNames(t, result))
			assert.Empty(t, result.Log)
		}
		for variant := range 3 {
			compile(variant, "first")
		}
		require.Len(t, tools.Workers.idle, 1)
		require.Equal(t, 3, tools.Workers.idle[0].jobs)
		if made, _ := filepath.Glob(tools.Workers.idle[0].Scratch + "/kept/*.pch"); target.Backend == driver.NVIDIA {
			require.Len(t, made, 1)
		}

		put(t, header, "#define NAME edited")
		compile(2, "edited")
		put(t, filepath.Join(dir, "name.h"), "#define NAME shadowing")
		compile(2, "shadowing")
	})
}

func TestAWarmWorkerGivesTheSameLog(t *testing.T) {
	eachWarmTarget(t, func(t *testing.T, tools Toolchain, target driver.Target) {
		for _, source := range []string{
			"/* one\r\n two */\r\n#include <hip/hip_fp16.h> // three\r\n\r\n__global__ void k() { mistaken(); }",
			"#include <absent.h>\n",
			"// a joined line \\\n#include <absent.h>\n__global__ void k() { mistaken(); }",
		} {
			program := driver.Program{Source: source}
			_, cold := Toolchain{}.Program(t.Context(), target, program)
			if _, failed := cold.(*driver.CompileError); !failed { //nolint:errorlint // it is not wrapped
				requireCompiled(t, cold)
				t.Fatal("it compiles")
			}
			for range 2 {
				_, warm := tools.Program(t.Context(), target, program)
				assert.Equal(t, cold, warm)
			}
		}
	})
}

func TestAWarmWorkerServesOnlyTheSameReads(t *testing.T) {
	private := put(t, filepath.Join(t.TempDir(), "private.h"), "struct secret;")
	eachWarmTarget(t, func(t *testing.T, tools Toolchain, target driver.Target) {
		program := driver.Program{Source: "#include \"" + private + "\"\n"}
		allowed := tools
		allowed.Sandbox = sandbox.Policy{Read: []string{private}}
		_, err := allowed.Program(t.Context(), target, program)
		requireCompiled(t, err)
		_, err = tools.Program(t.Context(), target, program)
		var failed *driver.CompileError
		require.ErrorAs(t, err, &failed)
		assert.Contains(t, failed.Hint, "--allow-read "+private)
	})
}

func TestAWarmWorkerForgetsEarlierJobs(t *testing.T) {
	eachWarmTarget(t, func(t *testing.T, tools Toolchain, target driver.Target) {
		program := driver.Program{Source: "#include \"own.h\"\n", Headers: map[string]string{"own.h": ""}}
		_, err := tools.Program(t.Context(), target, program)
		requireCompiled(t, err)
		program.Headers = nil
		_, err = tools.Program(t.Context(), target, program)
		require.ErrorAs(t, err, new(*driver.CompileError))
	})
}

func TestAWorkerThatDiedIdleIsReplaced(t *testing.T) {
	eachWarmTarget(t, func(t *testing.T, tools Toolchain, target driver.Target) {
		program := driver.Program{Source: "__global__ void k() {}"}
		_, err := tools.Program(t.Context(), target, program)
		requireCompiled(t, err)
		tools.Workers.idle[0].Kill()
		_, err = tools.Program(t.Context(), target, program)
		require.NoError(t, err)

		scratch := tools.Workers.idle[0].Scratch
		tools.Workers.Close()
		require.Eventually(t, func() bool { _, err := os.Stat(scratch); return err != nil }, time.Minute, 10*time.Millisecond)
	})
}

func TestPrecompiledHeadersChangeNoProgram(t *testing.T) {
	t.Setenv("CXX", "g++")
	tools, dir := Toolchain{Workers: new(Workers), Checked: true}, t.TempDir()
	defer tools.Workers.Close()
	put(t, filepath.Join(dir, "common.h"), "#include <vector>\n\n#pragma pack(1)\n#include <pair.h>\n")
	build := func(name, size string) (Result, error) {
		return tools.Library(t.Context(), targets[0], driver.Library{Options: []string{"-I" + filepath.Join(dir, "system")}, Files: []driver.SourceFile{{
			Path: filepath.Join(dir, name),
			Text: "#include <size.h>\n#include \"common.h\"\n__global__ void k(int* x) { *x = 1; }\nstatic_assert(sizeof(Pair) == 5 && size == " + size + ");\n",
		}}})
	}
	put(t, filepath.Join(dir, "system", "pair.h"), "#pragma GCC system_header\nstruct Pair { char c; int i; };")
	put(t, filepath.Join(dir, "system", "size.h"), "#pragma GCC system_header\nconst int size = 1;")
	for _, name := range []string{"a.hip", "b.hip", "c.hip"} {
		result, err := build(name, "1")
		requireCompiled(t, err)
		assert.Empty(t, result.Log)
	}
	made, _ := filepath.Glob(tools.Workers.idle[0].Scratch + "/kept/*.pch")
	require.Len(t, made, 2, "one for each copy of the code")

	_, err := build("d.hip", "2")
	require.ErrorContains(t, err, "d.hip:4")
	put(t, filepath.Join(dir, "system", "size.h"), "#pragma GCC system_header\nconst int size = 2;")
	_, err = build("d.hip", "2")
	requireCompiled(t, err)
}

func TestAWarmWorkerServesOnlyWhileItsPathsLeadToTheSameFiles(t *testing.T) {
	tools, dir := Toolchain{Workers: new(Workers)}, t.TempDir()
	defer tools.Workers.Close()
	compile := func(header, want string) error {
		_, err := tools.Program(t.Context(), targets[0], driver.Program{
			Source: fmt.Sprintf("#include %q\nstatic_assert(VERSION == %s);\n", header, want), Options: []string{"-I."},
		})
		return err
	}

	work := filepath.Join(dir, "work")
	for _, version := range []string{"1", "2"} {
		put(t, filepath.Join(work, "version.h"), "#define VERSION "+version)
		t.Chdir(work)
		requireCompiled(t, compile("version.h", version))
		require.NoError(t, os.Rename(work, work+version))
	}

	link := filepath.Join(dir, "current")
	tools.Sandbox.Read = []string{link}
	t.Chdir(t.TempDir())
	for _, version := range []string{"1", "2"} {
		require.NoError(t, os.RemoveAll(link))
		require.NoError(t, os.Symlink(work+version, link))
		requireCompiled(t, compile(filepath.Join(link, "version.h"), version))
	}
	var refused *driver.CompileError
	require.ErrorAs(t, compile(filepath.Join(work+"1", "version.h"), "1"), &refused)
	assert.Contains(t, refused.Hint, "--allow-read")
}

func TestAHeadersPragmasHoldInAWarmWorker(t *testing.T) {
	t.Setenv("CXX", "g++")
	tools, dir := Toolchain{Workers: new(Workers)}, t.TempDir()
	defer tools.Workers.Close()
	for pragma, use := range map[string]string{
		"pack(push, 1)":                        "struct Pair { char c; int i; }; static_assert(sizeof(Pair) == 5);",
		`GCC diagnostic ignored "-Wnarrowing"`: "const char narrowed{300};",
	} {
		put(t, filepath.Join(dir, "settings.h"), "#pragma GCC system_header\n#pragma "+pragma+"\n")
		for range 2 {
			_, err := tools.Program(t.Context(), targets[0], driver.Program{Options: []string{"-I" + dir}, Source: "#include <settings.h>\n" + use + "\n__global__ void k() {}"})
			requireCompiled(t, err)
		}
	}
	made, _ := filepath.Glob(tools.Workers.idle[0].Scratch + "/kept/*.pch")
	assert.Len(t, made, 1, "of the headers before that one")
}

func TestANewHeaderIsReadWhereTheSandboxHasNoListener(t *testing.T) {
	supervise.Shutdown()
	defer supervise.Shutdown()
	runtime.LockOSThread() // the reaper inherits this thread's filter, and the thread ends with the test
	require.NoError(t, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	allow := unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}}
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&allow)))
	require.Zero(t, errno)
	defer unix.Close(int(listener))

	tools := Toolchain{Workers: new(Workers)}
	defer tools.Workers.Close()
	for _, target := range targets[:2] {
		dir := t.TempDir()
		for _, header := range []string{"first.h", "second.h"} {
			put(t, filepath.Join(dir, header), "")
			_, err := tools.Program(t.Context(), target, driver.Program{File: filepath.Join(dir, "k.hip"), Source: fmt.Sprintf("#include %q\n", header)})
			requireCompiled(t, err)
		}
	}
}
