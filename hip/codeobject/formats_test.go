package codeobject_test

import (
	"bytes"
	"compress/zlib"
	"context"
	"crypto/md5"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/sys/isa"
	"github.com/hiploader/hiploader/internal/sys/toolkit"
	"github.com/hiploader/hiploader/internal/sys/toolkit/toolkittest"
)

const sampleSource = `
struct Pair { double wide; int narrow; };
__device__ float table[4] = {1, 2, 3, 4};
namespace ns {
__constant__ int offset;
__global__ void __launch_bounds__(128) padded(char c, int* p, int i, Pair pair, short s) {
  __shared__ int tile[100];
  tile[i] = c + table[s] + offset;
  __syncthreads();
  *p = tile[pair.narrow];
}
}
extern "C" __global__ void plain(float* p, float x, unsigned long long n) { p[n] = x; }
extern "C" __global__ void empty() {}
`

var (
	sm90    = driver.Target{Backend: driver.NVIDIA, Arch: "sm_90"}
	ptx80   = driver.Target{Backend: driver.NVIDIA, Arch: "compute_80"}
	gfx942  = driver.Target{Backend: driver.AMD, Arch: "gfx942"}
	gfx1100 = driver.Target{Backend: driver.AMD, Arch: "gfx1100"}
	cpu     = driver.Target{Backend: driver.CPU, Arch: isa.Family(), WarpSize: 32}
)

var compiled sync.Map

// sample is sampleSource, as this project compiles it.
func sample(t testing.TB, target driver.Target) []byte {
	once, _ := compiled.LoadOrStore(target, sync.OnceValues(func() (compile.Result, error) {
		return compile.Toolchain{}.Program(context.Background(), target, driver.Program{Source: sampleSource, Names: []string{"&ns::offset"}})
	}))
	result, err := once.(func() (compile.Result, error))()
	if unavailable, ok := errors.AsType[*driver.UnavailableError](err); ok {
		toolkittest.Need(t, unavailable)
	}
	require.NoError(t, err)
	return result.Image
}

func read(t testing.TB, data []byte) *codeobject.File {
	t.Helper()
	file, err := codeobject.Read(data)
	require.NoError(t, err)
	return file
}

// foreign is a sample without its notes, as the vendor's compiler made it.
func foreign(t testing.TB, target driver.Target) []byte {
	return read(t, sample(t, target)).Objects[0].Image
}

func bundle(t testing.TB, targets ...driver.Target) []byte {
	var images [][]byte
	for _, target := range targets {
		images = append(images, sample(t, target))
	}
	data, err := codeobject.Bundle(images...)
	require.NoError(t, err)
	return data
}

// compress wraps a bundle as clang's --offload-compress does.
func compress(t testing.TB, plain []byte, version, method uint16) []byte {
	var packed bytes.Buffer
	var writer io.WriteCloser = zlib.NewWriter(&packed)
	if method == 1 {
		writer, _ = zstd.NewWriter(&packed)
	}
	_, err := writer.Write(plain)
	require.NoError(t, errors.Join(err, writer.Close()))
	sizes := map[uint16]any{
		1: []uint32{uint32(len(plain))},
		2: []uint32{uint32(24 + packed.Len()), uint32(len(plain))},
		3: []uint64{uint64(32 + packed.Len()), uint64(len(plain))},
	}[version]
	header, _ := binary.Append([]byte("CCOB"), binary.LittleEndian, []uint16{version, method})
	header, _ = binary.Append(header, binary.LittleEndian, sizes)
	hash := md5.Sum(plain)
	return slices.Concat(header, hash[:8], packed.Bytes())
}

// tool runs a program in a folder of files, and returns the file "out".
func tool(t testing.TB, files map[string][]byte, program string, args ...string) []byte {
	command := exec.Command(program, args...)
	command.Dir = t.TempDir()
	for name, data := range files {
		require.NoError(t, os.WriteFile(filepath.Join(command.Dir, name), data, 0o600))
	}
	log, err := command.CombinedOutput()
	require.NoError(t, err, "%s", log)
	out, err := os.ReadFile(filepath.Join(command.Dir, "out"))
	require.NoError(t, err)
	return out
}

func nvcc(t testing.TB) string {
	cuda, err := toolkit.CUDA()
	toolkittest.Need(t, err)
	path, err := cuda.Compiler()
	toolkittest.Need(t, err)
	return path
}

func fatbin(t testing.TB, options ...string) []byte {
	files := map[string][]byte{"a.cubin": foreign(t, sm90), "a.ptx": bytes.TrimRight(foreign(t, ptx80), "\x00")}
	options = append(options, "--create=out", "--image3=kind=elf,sm=90,file=a.cubin", "--image3=kind=ptx,sm=80,file=a.ptx")
	return tool(t, files, filepath.Join(filepath.Dir(nvcc(t)), "fatbinary"), options...)
}

// library is a shared library with parts in a section, aligned as hipcc aligns them.
func library(t testing.TB, section string, parts ...[]byte) []byte {
	files, source := map[string][]byte{}, `#include <math.h>
		double exported(double x) { return cos(x); }
		asm(".section `+section+`, \"a\"");`
	for i, part := range parts {
		files[fmt.Sprint(i)] = part
		source += fmt.Sprintf(`asm(".balign 4096\n.incbin \"%d\"");`, i)
	}
	files["a.c"] = []byte(source + `asm(".text");`)
	return tool(t, files, "cc", "-shared", "-fPIC", "a.c", "-lm", "-o", "out")
}

func checkSample(t *testing.T, object *codeobject.Object) {
	t.Helper()
	require.Len(t, object.Kernels, 3)
	padded, err := object.Kernel("ns::padded")
	require.NoError(t, err)
	integer := codeobject.Type{Kind: codeobject.Int, Size: 4, Spelling: "int"}
	assert.Equal(t, []codeobject.Param{
		{Offset: 0, Type: codeobject.Type{Kind: codeobject.Char, Size: 1, Spelling: "char"}},
		{Offset: 8, Type: codeobject.Type{Kind: codeobject.Pointer, Size: 8, Spelling: "int*"}, Elem: integer},
		{Offset: 16, Type: integer},
		{Offset: 24, Type: codeobject.Type{Kind: codeobject.Named, Size: 16, Spelling: "Pair"}},
		{Offset: 40, Type: codeobject.Type{Kind: codeobject.Int, Size: 2, Spelling: "short"}},
	}, padded.Params)
	if object.Backend != driver.CPU {
		assert.Equal(t, []int{128, 400}, []int{padded.MaxThreads, padded.StaticShared})
	}
	assert.ElementsMatch(t, []codeobject.Global{{Name: "table", Label: "table", Size: 16}, {Name: "_ZN2ns6offsetE", Label: "ns::offset", Size: 4}}, object.Globals)
}

// format is a way to make a file, and what it must hold.
type format struct {
	name, want string
	make       func(testing.TB) []byte
	targets    []driver.Target
}

func formats() []format {
	single := func(want string, target driver.Target) format {
		return format{target.Arch, want, func(t testing.TB) []byte { return sample(t, target) }, []driver.Target{target}}
	}
	amd, nvidia := []driver.Target{gfx942, gfx1100}, []driver.Target{sm90, ptx80}
	all := []format{
		single(codeobject.FormatCubin, sm90), single(codeobject.FormatPTX, ptx80), single(codeobject.FormatAMDGPU, gfx942), single(codeobject.FormatCPU, cpu),
		{"bundle", codeobject.FormatBundle, func(t testing.TB) []byte { return bundle(t, cpu, sm90, gfx942) }, []driver.Target{cpu, sm90, gfx942}},
		{"HIP library", codeobject.FormatLibrary, func(t testing.TB) []byte { return library(t, ".hip_fatbin", bundle(t, amd...)) }, amd},
	}
	for _, header := range [][2]uint16{{1, 0}, {2, 1}, {3, 0}, {3, 1}} {
		compressed := func(t testing.TB) []byte { return compress(t, bundle(t, amd...), header[0], header[1]) }
		all = append(all, format{fmt.Sprint("compressed ", header), codeobject.FormatCompressedBundle, compressed, amd})
	}
	for _, options := range []string{"--compress=false", "--compress-all", "--compress-all --compress-mode=speed"} {
		all = append(all, format{"fatbin " + options, codeobject.FormatFatbin, func(t testing.TB) []byte { return fatbin(t, strings.Fields(options)...) }, nvidia})
	}
	return all
}

func TestEveryFormat(t *testing.T) {
	for _, f := range formats() {
		t.Run(f.name, func(t *testing.T) {
			file := read(t, f.make(t))
			assert.Equal(t, f.want, file.Format)
			assert.Len(t, file.Objects, len(f.targets))
			for _, target := range f.targets {
				object, err := file.For(target)
				require.NoError(t, err)
				checkSample(t, object)
				checkSample(t, &read(t, object.Image).Objects[0])
			}
		})
	}
}

func TestImageSizeReadsNoFurtherThanTheImage(t *testing.T) {
	for _, f := range formats() {
		t.Run(f.name, func(t *testing.T) {
			data := f.make(t)
			size, err := codeobject.ImageSize(func(n int) []byte {
				require.LessOrEqual(t, n, len(data))
				return data[:n]
			})
			if bytes.HasPrefix(data, []byte("CCOB\x01")) {
				assert.ErrorContains(t, err, "does not state its length")
				return
			}
			require.NoError(t, err)
			assert.Equal(t, len(data), size)
		})
	}
}

func TestWhatAnObjectBuiltElsewhereRecords(t *testing.T) {
	const pointer, value, float, unknown = codeobject.Pointer, codeobject.ByValue, codeobject.Float, codeobject.Unknown
	for target, want := range map[driver.Target][]codeobject.Kind{
		gfx942: {pointer, value, value},
		sm90:   {unknown, value, unknown},
		ptx80:  {unknown, float, unknown},
	} {
		kernel, err := read(t, foreign(t, target)).Objects[0].Kernel("plain")
		require.NoError(t, err)
		var kinds []codeobject.Kind
		for _, param := range kernel.Params {
			kinds = append(kinds, param.Kind)
		}
		assert.Equal(t, want, kinds, target.Arch)
	}
}

func TestLibraryOfSeveralSourceFiles(t *testing.T) {
	sources := map[string][]byte{"a.cu": []byte(sampleSource), "b.cu": []byte(`
		struct Big { char bytes[8000]; };
		__global__ void second(char c, Big big, int* out) { *out = big.bytes[c]; }
		extern "C" int exported() { return 1; }`)}
	file := read(t, tool(t, sources, nvcc(t), "-shared", "-Xcompiler=-fPIC", "-gencode=arch=compute_90a,code=sm_90a", "a.cu", "b.cu", "-o", "out"))
	assert.Contains(t, file.Exports, "exported")
	assert.Contains(t, file.Needed, "libc.so.6")

	_, err := file.For(sm90)
	assert.ErrorContains(t, err, "2 source files")
	object, err := file.ForKernel(sm90, "ns::padded")
	require.NoError(t, err)
	checkSample(t, object)
	assert.Equal(t, "sm_90a", object.Arch)
	object, err = file.ForKernel(sm90, "second")
	require.NoError(t, err)
	last := object.Kernels[0].Params[2]
	assert.Equal(t, []int{8000, 8008, 8}, []int{object.Kernels[0].Params[1].Size, last.Offset, last.Size})
	_, err = file.ForKernel(sm90, "third")
	assert.ErrorContains(t, err, "empty, ns::padded, plain, second")

	parts := [][]byte{compress(t, bundle(t, gfx942), 1, 0), compress(t, bundle(t, gfx942), 2, 1), bundle(t, gfx942)}
	assert.Equal(t, 2, read(t, library(t, ".hip_fatbin", parts...)).Objects[2].Unit)
}

func TestPTXAsPeopleWriteIt(t *testing.T) {
	const text = "\ufeff/* .entry no() */\r\n.version 8.0\r\n.target sm_100, debug\r\n" + `
		.file 1 "a{b\q.cu"
		.extern .global .u32 theirs;
		.visible .global .align 16 .v4 .f32 rows[2][0x3];
		.shared .b8 tile[64];
		.entry k(.param .u64 p);
		.visible .entry k(.param .u8 c, .param .u64 .ptr.global.align 1 p, .param .f64 x) .reqntid 8, 4 { mov.u64 %r, tile; { } }`
	object := read(t, []byte(text)).Objects[0]
	assert.Equal(t, "compute_100", object.Arch)
	assert.Equal(t, []codeobject.Global{{Name: "rows", Label: "rows", Size: 96}}, object.Globals)
	assert.Equal(t, []codeobject.Kernel{{Name: "k", Label: "k", MaxThreads: 32, StaticShared: 64, RequiredBlock: [3]int{8, 4, 1}, Params: []codeobject.Param{
		{Offset: 0, Type: codeobject.Type{Kind: codeobject.ByValue, Size: 1}},
		{Offset: 8, Type: codeobject.Type{Kind: codeobject.Pointer, Size: 8}},
		{Offset: 16, Type: codeobject.Type{Kind: codeobject.Float, Size: 8}},
	}}}, object.Kernels)
	assert.Equal(t, text[3:]+"\x00", string(object.Image))
}

func TestARequiredBlockIsRead(t *testing.T) {
	const ptx = ".version 8.0\n.target sm_90\n.address_size 64\n.visible .entry k() .reqntid 64, 2 { ret; }\n"
	cubin := tool(t, map[string][]byte{"k.ptx": []byte(ptx)}, nvcc(t), "-cubin", "-arch=sm_90", "k.ptx", "-o", "out")
	// HIP has no such attribute, but OpenCL kernels load too.
	toolkittest.NeedPrograms(t, "clang")
	amd := tool(t, map[string][]byte{"k.cl": []byte("kernel __attribute__((reqd_work_group_size(64, 2, 1))) void k() {}")},
		"clang", "-target", "amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib", "-c", "k.cl", "-o", "out")
	for _, image := range [][]byte{[]byte(ptx), cubin, amd} {
		assert.Equal(t, [3]int{64, 2, 1}, read(t, image).Objects[0].Kernels[0].RequiredBlock)
	}
	assert.Zero(t, read(t, sample(t, sm90)).Objects[0].Kernels[0].RequiredBlock, "a launch bound is only a maximum")
}

func TestCodeThatPrintsIsToldApart(t *testing.T) {
	for _, target := range []driver.Target{sm90, ptx80, gfx942, cpu} {
		printing := compileFor(t, target, `__global__ void k() { printf("text\n"); }`)
		assert.True(t, codeobject.Prints(read(t, printing).Objects[0].Image), target.Arch)
		assert.False(t, codeobject.Prints(foreign(t, target)), target.Arch)
	}
}

func TestCodeWithAnyVariableIsNotStateless(t *testing.T) {
	for source, want := range map[string]bool{
		`__global__ void k(int* p) { __shared__ int s[2]; s[*p] = 1; *p = s[1]; }`: true,
		`extern "C" __global__ void k(int* p) { *p = 1; }`:                         true,
		`__global__ void k(char* p) { static char c; *p = c++; }`:                  false,
		`__constant__ int c; __global__ void k(int* p) { *p = c; }`:                false,
		`__managed__ int m; __global__ void k() { m++; }`:                          false,
	} {
		assert.Equal(t, want, read(t, compileFor(t, sm90, source)).Objects[0].Stateless, source)
	}
}

func TestResourcesOfMachineCode(t *testing.T) {
	const source = `__global__ void k(int* p) { __shared__ int s[64]; volatile int own[100]; own[*p] = s[p[1]]; s[*p] = 1; *p = own[p[2]]; }`
	for _, target := range []driver.Target{sm90, gfx942} {
		resources := read(t, compileFor(t, target, source)).Objects[0].Kernels[0].Resources
		assert.Positive(t, resources.Registers, target.Arch)
		assert.InDelta(t, 400, *resources.SpillBytes, 16, target.Arch)
		assert.Equal(t, 256, resources.SharedBytes, target.Arch)
	}
}

func compileFor(t *testing.T, target driver.Target, source string) []byte {
	sample(t, target) // skips if there is no compiler
	result, err := compile.Toolchain{}.Program(t.Context(), target, driver.Program{Source: source})
	require.NoError(t, err)
	return result.Image
}

func TestNotesOfAnEarlierRelease(t *testing.T) {
	const notes = `// hiploader notes 1 {"names":{"&alias":"k"},"signatures":{"k":"_Z21__hiploader_signatureIFvPKfEE"}}`
	kernel, err := read(t, []byte(notes+"\n.version 8.0 .target sm_90 .entry k(.param .u64 p) {}")).Objects[0].Kernel("alias")
	require.NoError(t, err)
	assert.Equal(t, "const float*", kernel.Params[0].Spelling)
}

func BenchmarkRead(b *testing.B) {
	for _, target := range []driver.Target{sm90, ptx80, gfx942, cpu} {
		b.Run(target.Arch, func(b *testing.B) {
			for data := sample(b, target); b.Loop(); {
				read(b, data)
			}
		})
	}
}
