package compile

import (
	"bytes"
	"debug/elf"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
)

func TestOnlyTheUnusedConstantsOfLibrariesArePruned(t *testing.T) {
	const most = 100 // symbols; with its constants, CUB has over a thousand
	for _, c := range []struct {
		source    string
		options   []string
		globals   []string
		stateless bool
		pruned    bool
	}{
		{source: "__global__ void k(int* x) { *x = 1; }", stateless: true, pruned: true},
		{source: "__device__ int unused; __global__ void k(int* x) { *x = 1; }", globals: []string{"unused"}, pruned: true},
		{source: "namespace cub { __device__ int own; } __global__ void k(int* x) { *x = 1; }", globals: []string{"cub::own"}, pruned: true},
		{source: "__constant__ int c; __global__ void k(int* x) { *x = c; }", globals: []string{"c"}, pruned: true},
		// The assembler's own option is not passed on, so the instructions differ.
		{source: "__global__ void k(int* x) { *x += 1; }", options: []string{"-Xptxas=-O0"}},
	} {
		program := driver.Program{Source: "#include <cub/block/block_reduce.cuh>\n" + c.source, Options: c.options}
		result, err := Toolchain{Checked: true}.Program(t.Context(), targets[1], program)
		requireCompiled(t, err)
		file, err := codeobject.Read(result.Image)
		require.NoError(t, err)
		object := file.Objects[0]
		var globals []string
		for _, g := range object.Globals {
			globals = append(globals, g.Label)
		}
		assert.Equal(t, c.globals, globals, c.source)
		assert.Equal(t, c.stateless, object.Stateless, c.source)
		assert.Equal(t, c.pruned, len(symbolsOf(t, object.Image)) < most, c.source)
		assert.Less(t, len(symbolsOf(t, object.Checked)), most, c.source)
	}
}

func symbolsOf(t *testing.T, cubin []byte) []elf.Symbol {
	t.Helper()
	file, err := elf.NewFile(bytes.NewReader(cubin))
	require.NoError(t, err)
	symbols, err := file.Symbols()
	require.NoError(t, err)
	return symbols
}
