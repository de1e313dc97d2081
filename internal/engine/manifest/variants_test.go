package manifest

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/internal/engine"
)

func TestPatternsAndSweepsMakeChecks(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "odd [1]")
	for _, file := range []string{"c/a.cu", "c/b.cu", "c/.hidden.cu"} {
		write(t, filepath.Join(dir, file), "")
	}
	checks, err := Load(write(t, filepath.Join(dir, FileName), `
[defaults]
kernel = "k"
grid = "{N/TILE}"
block = ["{TILE}", 2]
args = ["f32:{N},fill=normal", "f32:{N},want=ref", "{-(N % 5) * 2}"]
reference = "plain"

[[check]]
name = "plain"
source = "plain.cu"
sweep = {N = [8, 64]}
grid = 1
block = "{N}"

[[check]]
source = "c/*.cu"
sweep = ["N=8,64", "TILE=16"]
`))
	require.NoError(t, err)
	var names []string
	for _, check := range checks {
		names = append(names, check.Name)
	}
	require.Equal(t, []string{"plain[N=8]", "plain[N=64]", "k[c/a.cu][N=8,TILE=16]", "k[c/b.cu][N=8,TILE=16]", "k[c/a.cu][N=64,TILE=16]", "k[c/b.cu][N=64,TILE=16]"}, names)
	require.IsType(t, engine.Impossible{}, checks[2].Code)
	last := checks[5].Code.(engine.Launch)
	require.Equal(t, hip.Shape{Grid: hip.Dim3{X: 4, Y: 1, Z: 1}, Block: hip.Dim3{X: 16, Y: 2, Z: 1}}, last.Shape)
	require.Equal(t, []string{"-DN=64", "-DTILE=16"}, last.Options)
	require.Equal(t, []string{"f32:64,fill=normal", "f32:64,want=ref", "-8"}, checks[5].Args.Texts())
	require.NotNil(t, checks[5].Reference)
	require.Same(t, checks[4].Reference, checks[5].Reference)
}

func TestBadReferencesAndSweeps(t *testing.T) {
	const named = "[[check]]\nsource = 'k.cu'\nsymbol = 'f'\nname = "
	const compared = "args = ['f32:4,fill=1', 'f32:4,want=ref']\n"
	var values []string
	for i := range 50 {
		values = append(values, strconv.Itoa(i))
	}
	fifty := "[" + strings.Join(values, ",") + "]"
	for _, c := range [][2]string{
		{"[[check]]\nsource = 'none/*.cu'", "matches no file"},
		{named + "'a'\n" + compared + "reference = 'a'", "circular: a -> a"},
		{named + "'a'\n" + compared + "reference = 'b' # here\n" + named + "'b'\n" + compared + "reference = 'a'", "circular: a -> b -> a"},
		{named + "'plain'\n" + named + "'b'\n" + compared + "reference = 'plian'", `did you mean "plain"`},
		{named + "'a'\n" + named + "'b'\n" + compared + "reference = 'a'", "has no such buffer"},
		{named + "'a'\nargs = ['f32:8,fill=1', 'f32:4']\n" + named + "'b'\n" + compared + "reference = 'a'", "must agree"},
		{named + "'a'\n" + named + "'b'\nargs = 'f32:4'\nreference = 'a'", "nothing is compared"},
		{named + "'a'\nsweep = {T = [1, 2]}\n" + named + "'b'\n" + compared + "reference = 'a'", "name one, such as a[T=1]"},
		{named + "'a'\nargs = 'f32:4,want=ref'", "needs a reference"},
		{named + "'a'\nargs = 'i32:4,fill=normal'", "for floats"},
		{named + "'a'\nsweep = {A = " + fifty + ", B = " + fifty + ", C = " + fifty + "}", "125,000 variants"},
		{named + "'a'\nsweep = {A = [1, 1]}", "twice"},
		{named + "'a'\nsweep = {A = [1, 2]}\nargs = 'f32:4,save=y.npy'", "several variants would save"},
		{named + "'a'\nsweep = {A = [1, 0]}\nargs = '{4/A}'", "with A=0: {4/A}: it divides by zero"},
		{named + "'a'\nsweep = {A = 2}\nargs = '{4//A}'", "expected whole numbers"},
		{aLaunch + "shared = '{4*A}'", "needs a sweep"},
	} {
		requireMistake(t, t.TempDir(), c[0], c[1])
	}
}
