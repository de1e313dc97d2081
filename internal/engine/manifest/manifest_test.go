package manifest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/engine"
)

func write(t testing.TB, path, text string) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

const everyKey = `schema = 1

[defaults]
source = "k.hip"
kernel = "saxpy<float>"
grid = 4
block = [16, 8]
args = ["x.npy"]
timeout = "5s"
include = "include"
define = {N = 4, SCALE = 2.0}

[[check]]
name = "small"
args = [1024, -2.5, "x.npy", "f32:4,want=/data/y.npy,save=out.npy"]
option = ["-O1", "--fmad=false", "-Imore"]
shared = "1KiB"
cooperative = true
set = {"ns::table" = "table.npy"}
rtol = 0
atol = 1e-3
seed = 7
repeat = 3
compile_timeout = "1m"
memory = "1GiB"
backend = "cpu"
warp-size = 64

[[check]]
library = "libk.so"
symbol = "selfTest"
expect = 1
timeout = "1s"
env = ["MODE=fast"]
fault = "crash"
phase = "dlopen"

[[check]]
name = "program"
source = ["main.hip", "util.cc"]
link = true
symbol = "main"
args = ["--size", 8]
l = "m"
L = "lib"
`

func TestEveryKeyReachesItsCheck(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, text := range []string{everyKey, "\ufeff" + strings.ReplaceAll(everyKey, "\n", "\r\n")} {
		checks, err := Load(write(t, "my kernels/plugin.toml", text))
		require.NoError(t, err)
		require.Len(t, checks, 3)

		kernel, args := checks[0].Code.(engine.Launch), checks[0].Args
		require.Equal(t, engine.Check{
			Plugin: "my kernels", Name: "small", Code: kernel, Args: args, Timing: checks[0].Timing, Timeout: 5 * time.Second, CompileTimeout: time.Minute,
			MemoryLimit: 1 << 30, Backend: hip.CPU, WarpSize: 64, Dir: "my kernels", Definition: checks[1].Definition,
		}, checks[0])
		require.Equal(t, hip.Shape{Grid: hip.Dim3{X: 4, Y: 1, Z: 1}, Block: hip.Dim3{X: 16, Y: 8, Z: 1}, SharedBytes: 1024, Cooperative: true}, kernel.Shape)
		require.Equal(t, []string{"-Imy kernels/include", "-DN=4", "-DSCALE=2.0", "-O1", "--fmad=false", "-Imy kernels/more"}, kernel.Options)
		inputs, outputs := checks[0].Files()
		require.Equal(t, []string{"my kernels/k.hip", "my kernels/x.npy", "my kernels/table.npy", "/data/y.npy"}, inputs)
		require.Equal(t, []string{"my kernels/out.npy"}, outputs)
		require.Equal(t, []any{"saxpy<float>", 4, 0.0, 1e-3, uint64(7), 3}, []any{kernel.Kernel, len(args.Args), *args.Rtol, *args.Atol, args.Seed, checks[0].Timing.Repeat})

		library := checks[1].Code.(engine.Call)
		require.Equal(t, engine.Check{
			Plugin: "my kernels", Name: "libk.so", Code: library, Args: checks[1].Args, Expect: engine.Expect{Result: "1", Fault: hip.Crash, Phase: report.Dlopen},
			Timeout: time.Second, Env: []string{"MODE=fast"}, Dir: "my kernels", Definition: checks[0].Definition,
		}, checks[1])
		require.Equal(t, []any{[]string{"my kernels/libk.so"}, "selfTest", 0, engine.IfDeclared}, []any{library.Files, library.Symbol, len(library.Argv), library.Inherits})

		program := checks[2].Code.(engine.Call)
		require.Equal(t, []string{"my kernels/main.hip", "my kernels/util.cc"}, program.Files)
		require.Equal(t, []string{"-Lmy kernels/lib", "-lm"}, program.LinkOptions)
		require.Equal(t, []string{"--size", "8"}, program.Argv)
	}
}

const (
	aCall   = "[[check]]\nlibrary = 'a.so'\n"
	aLaunch = "[[check]]\nsource = 'k.hip'\nkernel = 'k'\ngrid = 1\nblock = 1\n"
)

// requireMistake expects the mistake on the last line, or on the one marked "# here".
func requireMistake(t *testing.T, dir, text, fix string) {
	t.Helper()
	path := write(t, filepath.Join(dir, FileName), text)
	_, err := Load(path)
	before, _, _ := strings.Cut(text, "# here")
	require.ErrorContains(t, err, fmt.Sprintf("%s:%d: ", path, 1+strings.Count(before, "\n")), text)
	require.ErrorContains(t, err, fix, text)
}

func TestMistakesGetALineAndAFix(t *testing.T) {
	for _, c := range [][2]string{
		{"", "add a [[check]]"},
		{"schema = 2", "update loader"},
		{"name = 'x'\n[[checks]]", `did you mean "check"`},
		{"name = 'x'\n[check]", "double brackets"},
		{"name = 'x'\ngrid = 4", "under [defaults]"},
		{"[defaults]\ntimeuot = '1s' # here\n" + aCall, `did you mean "timeout"`},
		{aCall + aLaunch + "blocks = 2", `did you mean "block"`},
		{aCall + "colour = 2", "use one of args, atol"},
		{aCall + "name = 'x'\n" + aLaunch + "name = 'x'", "checks 1 and 2 are both named"},
		{aCall + "timeout = 5", "with its unit"},
		{aCall + "timeout = 5s", "needs quotes"},
		{aCall + "symbol = “f”", "straight quotes"},
		{aCall + "symbol =\u00a0'f'", "no-break space"},
		{aCall + "symbol = \"f", "close the quotes"},
		{aCall + `include = "sub\dir"`, "separate folders with /"},
		{aCall + "library = 'b.so'", "each check starts with [[check]]"},
		{aCall + "source = 'b.cc'", "keep one"},
		{aCall + "fault = 'crahs'", `did you mean "crash"`},
		{aCall + "phase = 'call'", "add one"},
		{aCall + "expect = 'one'", "or any"},
		{aCall + "grid = 4", "only a launch has a kernel"},
		{aCall + "jobs = 4", "pass --jobs"},
		{aLaunch + "expect = 4", "is for a call"},
		{aLaunch + "args = ['f32:4,wish=1']", "want="},
		{aLaunch + "args = 1, 2", "needs brackets"},
		{aLaunch + "rtol = nan", "finite"},
		{aLaunch + "[check.set] # here\ng = 'oops'", "GLOBAL=VALUE"},
		{aCall + "[[check]]\ngrid = [1, 0]", "from 1 up"},
		{aCall + "[[check]] # here\nsource = 'k.hip'\nkernel = 'k'", "needs a grid"},
		{aCall + "[[check]] # here\nsymbol = 'f'", "has no file"},
		{"[[check]]\nlibrary = ['a.so', 'b.so']", "a check of its own"},
	} {
		requireMistake(t, t.TempDir(), c[0], c[1])
	}
}

func TestAManifestCannotLoosenItsConfinement(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Symlink(t.TempDir(), filepath.Join(dir, "link")))
	for _, c := range [][2]string{
		{aCall + "no-sandbox = true", "pass --no-sandbox"},
		{aCall + "allow_write = '.'", "pass --allow-write"},
		{aCall + "env = 'TOKEN'", "pass --env TOKEN"},
		{aCall + "env = {LD_PRELOAD = 'a.so'}", "pass --env"},
		{aLaunch + "args = ['f32:1,save=../y.npy']", "within its own folder"},
		{aLaunch + "args = ['f32:1,save=link/y.npy']", "within its own folder"},
		{aLaunch + "args = ['f32:1,save=link/../y.npy']", "within its own folder"},
	} {
		requireMistake(t, dir, c[0], c[1])
	}
}

func TestFind(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, path := range []string{".all/b/Plugin.TOML", ".all/a/deep/plugin.toml", ".all/.git/plugin.toml", ".all/a/other.toml", "elsewhere/plugin.toml"} {
		write(t, path, "")
	}
	require.NoError(t, os.Symlink("..", ".all/a/loop"))
	require.NoError(t, os.Symlink("../elsewhere", ".all/c"))
	require.NoError(t, os.Symlink("../..", ".all/a/up"))
	require.NoError(t, os.Symlink(".all", "link"))
	for _, folder := range []string{".all", "link"} {
		paths, err := Find(folder)
		require.NoError(t, err)
		require.Equal(t, []string{folder + "/a/deep/plugin.toml", folder + "/b/Plugin.TOML", folder + "/c/plugin.toml"}, paths)
	}
}

func BenchmarkLoad(b *testing.B) {
	for _, count := range []int{1000, 10_000} {
		var text strings.Builder
		for i := range count {
			fmt.Fprintf(&text, "%sname = '%d'\nargs = ['1024', '2.0', 'x.npy', 'f32:1024,fill=0,want=y.npy']\n", aLaunch, i)
		}
		path := write(b, filepath.Join(b.TempDir(), FileName), text.String())
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				checks, err := Load(path)
				require.NoError(b, err)
				require.Len(b, checks, count)
			}
		})
	}
}
