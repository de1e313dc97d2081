package npy

import (
	"context"
	"encoding/binary"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/internal/array"
)

func python(t *testing.T, dir, script string) {
	command := exec.Command("/usr/bin/python3", "-c", "import numpy as np, glob\n"+script)
	command.Dir = dir
	output, err := command.CombinedOutput()
	if (errors.Is(err, os.ErrNotExist) || strings.Contains(string(output), "No module named 'numpy'")) && os.Getenv("CI") != "true" {
		t.Skip("needs python3-numpy")
	}
	require.NoError(t, err, "%s", output)
}

func TestRoundTripThroughNumPy(t *testing.T) {
	dir := t.TempDir()
	python(t, dir, `
rng, count = np.random.default_rng(0), 0
def write(a, order, version):
    global count
    count += 1
    with open(f"{count}.in", "wb") as file:
        np.lib.format.write_array(file, np.array(a, order=order), version=(version, 0))
for kind in "? i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8 c8 c16".split():
    for endian in "<>":
        a = rng.integers(0, 100, (2, 3, 4)) * (1 + 0.5j if kind[0] == "c" else 1)
        for order in "CF":
            write(a.astype(endian + kind), order, count % 3 + 1)
for shape in (), (0,), (3, 0, 2), (1, 5), (5, 1, 3), (700, 900), (300000, 2), (2, 300000), (37, 41, 5, 43):
    write(rng.random(shape, dtype="f4"), "F", 1)
`)
	inputs, err := filepath.Glob(filepath.Join(dir, "*.in"))
	require.NoError(t, err)
	require.Len(t, inputs, 65)
	for _, path := range inputs {
		file, err := Open(path)
		require.NoError(t, err)
		require.NoError(t, Save(t.Context(), path+".out", file.Array))
		require.NoError(t, file.Close())
	}
	python(t, dir, `
for path in glob.glob("*.in"):
    a, b = np.load(path), np.load(path + ".out")
    assert a.shape == b.shape and a.dtype.newbyteorder("<") == b.dtype and np.array_equal(a, b), path
`)
}

func fileOf(header string, dataBytes int) string {
	length := binary.LittleEndian.AppendUint16(nil, uint16(len(header)+1))
	return magic + "\x01\x00" + string(length) + header + "\n" + string(make([]byte, dataBytes))
}

func describing(descr, shape string) string {
	return "{'descr': " + descr + ", 'fortran_order': False, 'shape': " + shape + ", }"
}

func TestBadFilesNameTheCause(t *testing.T) {
	good := fileOf(describing("'<f4'", "(2,)"), 8)
	for cause, data := range map[string]string{
		"empty":               "",
		"not a .npy":          "1,2,3\n",
		".npz":                "PK\x03\x04",
		"Git LFS":             "version https://git-lfs",
		"cut short":           good[:20],
		"truncated":           good[:len(good)-1],
		"more than one array": good + good,
		"version 4":           strings.Replace(good, "\x01", "\x04", 1),
		"claims to be":        magic + "\x02\x00\xff\xff\xff\xff",
		"text mode":           strings.Replace(good, "\n", "\r\n", 1),
		"lacks descr":         fileOf("{}", 0),
		"needs 4000000000000": fileOf(describing("'<f4'", "(1000000, 1000000)"), 8),
		"too large":           fileOf(describing("'<f4'", "(4294967296, 4294967296)"), 0),
		"whole number":        fileOf(describing("'<f4'", "(-2,)"), 8),
		"structured":          fileOf(describing("[('x', '<f4')]", "(2,)"), 8),
		"Python objects":      fileOf(describing("'|O'", "(2,)"), 8),
		"strings":             fileOf(describing("'<U2'", "(1,)"), 8),
		"dates":               fileOf(describing("'<M8[ns]'", "(1,)"), 8),
		"f16":                 fileOf(describing("'<f16'", "(1,)"), 16),
	} {
		path := filepath.Join(t.TempDir(), "x.npy")
		require.NoError(t, os.WriteFile(path, []byte(data), 0o600))
		_, err := Open(path)
		require.ErrorContains(t, err, path)
		require.ErrorContains(t, err, cause)
	}
}

func TestOtherWritersHeadersAreRead(t *testing.T) {
	path := filepath.Join(t.TempDir(), "x.npy")
	require.NoError(t, os.WriteFile(path, []byte(fileOf(`{"shape":(2L,3L),"fortran_order":False,"descr":"<V2"}`, 12)), 0o600))
	file, err := Open(path)
	require.NoError(t, err)
	defer file.Close()
	require.Equal(t, "bf16", file.Type.String())
	require.Equal(t, array.Shape{2, 3}, file.Shape)
}

func TestFailedSaveLeavesTheOldFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "y.npy")
	require.NoError(t, os.WriteFile(path, []byte("old"), 0o600))
	failing := array.Of([]byte{1})
	failing.Read = func([]byte, int) error { return context.Canceled }
	require.ErrorIs(t, Save(t.Context(), path, failing), context.Canceled)

	kept, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, "old", string(kept))
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, entries, 1)
}

func FuzzReadHeader(f *testing.F) {
	f.Add(fileOf(describing("'>c8'", "(2, 3)"), 0))
	f.Fuzz(func(t *testing.T, data string) {
		if h, err := readHeader(strings.NewReader(data)); err == nil {
			require.Contains(t, array.Types, h.elem)
			require.GreaterOrEqual(t, h.shape.Len()*h.elem.Size, 0)
		}
	})
}
