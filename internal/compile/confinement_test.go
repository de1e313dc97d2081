package compile

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/process/sandbox"
	"github.com/hiploader/hiploader/internal/sys/procfs"
	"github.com/hiploader/hiploader/internal/sys/toolkit/toolkittest"
)

var cpuTarget = targets[0]

func put(t *testing.T, path, text string) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func oneFile(path, text string) driver.Library {
	return driver.Library{Files: []driver.SourceFile{{Path: path, Text: text}}}
}

func incbin(path string) string {
	return fmt.Sprintf(`__asm__(".pushsection .rodata\n.incbin \"%s\"\n.popsection");`, path)
}

// requireReadNeedsFlag also checks that the cache does not get round the refusal.
func requireReadNeedsFlag(t *testing.T, private string, build func(Toolchain) (Result, error)) {
	cache := t.TempDir()
	_, err := build(Toolchain{CacheDir: cache, Sandbox: sandbox.Policy{Read: []string{private}}})
	requireCompiled(t, err)
	_, err = build(Toolchain{CacheDir: cache})
	var failed *driver.CompileError
	require.ErrorAs(t, err, &failed)
	assert.Contains(t, failed.Hint, "--allow-read "+private)
	assert.NotContains(t, failed.Log, "secret")
}

func TestEveryCompilerIsRefusedAPrivateFile(t *testing.T) {
	private := put(t, filepath.Join(t.TempDir(), "private.h"), "struct secret;")
	for _, target := range targets {
		t.Run(target.Arch, func(t *testing.T) {
			requireReadNeedsFlag(t, private, func(tools Toolchain) (Result, error) {
				return tools.Program(t.Context(), target, driver.Program{Source: `#include "` + private + `"`})
			})
		})
	}
	t.Run("nvcc", func(t *testing.T) {
		requireReadNeedsFlag(t, private, func(tools Toolchain) (Result, error) {
			return tools.Library(t.Context(), targets[1], oneFile("a.c", incbin(private)))
		})
	})
	toolkittest.EachCompiler(t, func(t *testing.T) {
		requireReadNeedsFlag(t, private, func(tools Toolchain) (Result, error) {
			hidden := strings.Replace(incbin(private), "incbin", `inc" "bin`, 1)
			return tools.Library(t.Context(), cpuTarget, oneFile("a.c", hidden))
		})
	})
}

func TestACompileReadsWhatItsInputNames(t *testing.T) {
	repository, elsewhere := t.TempDir(), t.TempDir()
	put(t, repository+"/.git/HEAD", "")
	put(t, repository+"/common/x.h", "int x;")
	put(t, elsewhere+"/y.h", "int y;")
	library := oneFile(put(t, repository+"/plugin/a.c", ""), "#include \"../common/x.h\"\n#include <y.h>")
	library.Options = []string{"-I", elsewhere}
	tools := Toolchain{CacheDir: t.TempDir()}
	_, err := tools.Library(t.Context(), cpuTarget, library)
	require.NoError(t, err)

	tools.Untrusted, tools.Sandbox.Folders = true, sandbox.PluginFolders(repository+"/plugin")
	_, err = tools.Library(t.Context(), cpuTarget, library)
	require.ErrorContains(t, err, "--allow-read "+elsewhere+"/y.h", "a plugin opened a folder by naming it")

	tools.Sandbox.Folders = append(tools.Sandbox.Folders, OptionPaths(library.Options)...)
	result, err := tools.Library(t.Context(), cpuTarget, library)
	require.NoError(t, err)
	assert.True(t, result.Cached, "another sandbox that allows the same files shares the code")
}

func TestAPluginCannotReachPrivateFiles(t *testing.T) {
	dir, elsewhere := t.TempDir(), t.TempDir()
	tools := Toolchain{Untrusted: true, Sandbox: sandbox.Policy{Folders: []string{dir}, Env: []string{"CPATH=" + elsewhere}}}
	require.NoError(t, os.Symlink(put(t, elsewhere+"/key", "secret"), dir+"/link.c"))
	_, err := tools.Library(t.Context(), cpuTarget, oneFile(dir+"/link.c", "secret"))
	require.ErrorContains(t, err, "--allow-read "+elsewhere+"/key")
	assert.NotContains(t, err.Error(), "secret")

	library := oneFile(dir+"/a.c", "int a;")
	library.LinkOptions = []string{"-L" + elsewhere, "-lmine"}
	put(t, elsewhere+"/libmine.a", "!<arch>\n")
	_, err = tools.Library(t.Context(), cpuTarget, library)
	require.ErrorContains(t, err, "--allow-read "+elsewhere+"/libmine.a")

	t.Setenv("MY_PASSWORD", "secret")
	_, err = tools.Library(t.Context(), cpuTarget, oneFile(dir+"/a.c", "#include <key>"))
	require.ErrorContains(t, err, "No such file")
	result, err := tools.Library(t.Context(), cpuTarget, oneFile(dir+"/a.c", `#include "/proc/self/environ"`))
	assert.NotContains(t, fmt.Sprint(result.Log, err), "secret")
}

// bomb expands to a million tokens.
const bomb = "#define A(x) x x x x x x x x x x\nA(A(A(A(A(A(;))))))"

func TestMemoryLimitCoversOurOwnRewriting(t *testing.T) {
	_, err := Toolchain{MemoryLimit: 48 << 20, Timeout: time.Minute}.Program(t.Context(), cpuTarget, driver.Program{Source: bomb})
	require.ErrorAs(t, err, new(*driver.CompileError))
	require.ErrorContains(t, err, "more than 48 MiB of memory (raise the limit with --memory)")
}

// stuck includes a pipe that nobody writes to.
func stuck(t *testing.T, dir string) driver.Program {
	require.NoError(t, unix.Mkfifo(dir+"/pipe.h", 0o600))
	return driver.Program{File: dir + "/a.hip", Source: `#include "pipe.h"`}
}

func TestDeadlineEndsEveryCompiler(t *testing.T) {
	for _, target := range targets {
		_, err := Toolchain{Timeout: 20 * time.Millisecond}.Program(t.Context(), target, stuck(t, t.TempDir()))
		if !assert.ErrorIs(t, err, context.DeadlineExceeded) {
			requireCompiled(t, err)
		}
		require.ErrorAs(t, err, new(*driver.CompileError))
		require.ErrorContains(t, err, "--compile-timeout")
	}
}

func TestKilledHostLeavesNothing(t *testing.T) {
	if dir := os.Getenv("TEST_HOST"); dir != "" {
		_, _ = Toolchain{Timeout: time.Minute}.Program(t.Context(), cpuTarget, stuck(t, dir))
		return
	}
	temp := t.TempDir()
	host := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	host.Env = append(os.Environ(), "TEST_HOST="+t.TempDir(), "TMPDIR="+temp)
	require.NoError(t, host.Start())
	compiling := func() bool {
		for _, pid := range procfs.Processes() {
			if line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); bytes.Contains(line, []byte(temp)) {
				return true
			}
		}
		return false
	}
	assert.Eventually(t, compiling, time.Minute, 10*time.Millisecond)
	require.NoError(t, host.Process.Kill())
	require.Error(t, host.Wait())
	require.Eventually(t, func() bool {
		left, _ := os.ReadDir(temp)
		return len(left) == 0 && !compiling()
	}, time.Minute, 10*time.Millisecond)
}

func TestTheCacheServesNothingMadeFromADeniedFile(t *testing.T) {
	dir := t.TempDir()
	want := put(t, dir+"/want.h", "int answer;")
	for _, options := range [][]string{nil, {"-MMD", "-isystem", dir}} {
		library := oneFile(dir+"/a.c", "#include <want.h>")
		library.Options = append([]string{"-I" + dir}, options...)
		tools := Toolchain{CacheDir: t.TempDir(), Untrusted: true, Sandbox: sandbox.Policy{Folders: []string{dir}}}
		_, err := tools.Library(t.Context(), cpuTarget, library)
		require.NoError(t, err)
		tools.Sandbox.Deny = []string{want}
		_, err = tools.Library(t.Context(), cpuTarget, library)
		require.ErrorContains(t, err, "want.h", "with %q", options)
	}
}

func TestScratchLimitCoversACompilersFiles(t *testing.T) {
	// The assembler writes its output, and then the linker waits for a pipe.
	dir := t.TempDir()
	require.NoError(t, unix.Mkfifo(dir+"/pipe.o", 0o600))
	library := oneFile("a.c", "char table[16 << 20] = {1};")
	library.LinkOptions = []string{dir + "/pipe.o"}
	_, err := Toolchain{ScratchLimit: 4 << 20, Timeout: time.Minute}.Library(t.Context(), cpuTarget, library)
	require.ErrorAs(t, err, new(*driver.CompileError))
	require.ErrorContains(t, err, "--scratch")
}
