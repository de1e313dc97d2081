package ptxcheck_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/compile/ptxcheck"
	"github.com/hiploader/hiploader/internal/compile/ptxcheck/layout"
	"github.com/hiploader/hiploader/internal/sys/toolkit"
	"github.com/hiploader/hiploader/internal/sys/toolkit/toolkittest"
	"github.com/hiploader/hiploader/internal/text/ptx"
)

func objectOf(t *testing.T, image []byte) *codeobject.Object {
	file, err := codeobject.Read(image)
	require.NoError(t, err)
	return &file.Objects[0]
}

func compileFor(t *testing.T, arch, file string) *codeobject.Object {
	target := driver.Target{Backend: driver.NVIDIA, Arch: arch}
	lacks, _ := compile.Lacks(target)
	toolkittest.Need(t, lacks)
	source, _ := readCases(t, file)
	result, err := compile.Toolchain{Checked: true}.Program(t.Context(), target, driver.Program{Source: source, File: file})
	require.NoError(t, err)
	return objectOf(t, result.Image)
}

// assembled returns PTX with checks, which ptxas has accepted.
func assembled(t *testing.T, arch, text string) string {
	cuda, err := toolkit.CUDA()
	toolkittest.Need(t, err)
	checked, err := ptxcheck.Rewrite(text, nil)
	require.NoError(t, err)
	source := filepath.Join(t.TempDir(), "in.ptx")
	require.NoError(t, os.WriteFile(source, []byte(checked.String()), 0o600))
	log, err := exec.Command(filepath.Join(cuda.Root, "bin", "ptxas"), "-arch="+arch, source, "-o", source+".cubin").CombinedOutput()
	require.NoError(t, err, "%s", log)
	return checked.String()
}

func descriptionOf(t *testing.T, checked string) (d layout.Description) {
	module, err := ptx.Parse(checked)
	require.NoError(t, err)
	var text []byte
	for v := range module.Variables {
		if v.Name == "__hiploader_description" {
			for word := range strings.SplitSeq(strings.Trim(string(v.Initializer), "{}"), ",") {
				n, err := strconv.ParseInt(word, 10, 64)
				require.NoError(t, err)
				text = binary.LittleEndian.AppendUint64(text, uint64(n))
			}
		}
	}
	require.NoError(t, json.Unmarshal([]byte(strings.TrimRight(string(text), "\x00")), &d))
	return d
}

func TestCompilerAddsACheckedCubinThatFitsTheSameBlocks(t *testing.T) {
	t.Parallel()
	plain := compileFor(t, "sm_90", "right.hip")
	checked := objectOf(t, plain.Checked)
	require.Equal(t, codeobject.FormatCubin, checked.Format)
	for _, kernel := range plain.Kernels {
		with, err := checked.Kernel(kernel.Name)
		require.NoError(t, err)
		assert.Len(t, with.Params, len(kernel.Params)+1)
		assert.Equal(t, kernel.StaticShared, with.StaticShared, kernel.Name)
		if kernel.Resources.Registers <= 64 { // so that it takes 1,024 threads
			assert.LessOrEqual(t, with.Resources.Registers, 64, kernel.Name)
		}
	}
}

func TestTheRuntimeIsLinkedOnlyWhereThatChangesNothing(t *testing.T) {
	t.Parallel()
	target := driver.Target{Backend: driver.NVIDIA, Arch: "sm_90"}
	lacks, _ := compile.Lacks(target)
	toolkittest.Need(t, lacks)
	const tile = "__shared__ int own[3]; own[*x] = 1; tile[*x] = 2; __syncthreads(); *x = own[0] + tile[0];"
	for source, linked := range map[string]bool{
		"__global__ void k(int* x) { extern __shared__ int tile[];" + tile + "}":                                        true,
		"__global__ void k(int* x) { extern __shared__ __align__(1024) int tile[];" + tile + "}":                        false,
		"__device__ int f(int n) { return n < 2 ? n : f(n - 1) + f(n - 2); } __global__ void k(int* x) { *x = f(*x); }": false,
		"__global__ void __maxnreg__(24) k(int* x) { *x += 1; }":                                                        false,
	} {
		result, err := compile.Toolchain{Checked: true}.Program(t.Context(), target, driver.Program{Source: source})
		require.NoError(t, err)
		plain := objectOf(t, result.Image)
		checked := objectOf(t, plain.Checked)
		require.Equal(t, codeobject.FormatCubin, checked.Format, source)
		assert.Equal(t, linked, bytes.Contains(plain.Checked, []byte("nvlink")), source)
		assert.Equal(t, plain.Kernels[0].StaticShared, checked.Kernels[0].StaticShared, source)
	}
}

func TestEachBugHasAPlaceInTheUsersFile(t *testing.T) {
	for file, arch := range map[string]string{"bugs.hip": "80", "libraries.hip": "90"} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			d := descriptionOf(t, assembled(t, "sm_"+arch, string(compileFor(t, "compute_"+arch, file).Image)))
			var places []string
			for _, p := range d.Places[1:] {
				places = append(places, fmt.Sprintf("%s:%d", filepath.Base(d.Files[p.File]), p.Line))
				assert.Equal(t, file, filepath.Base(d.Files[p.File]))
			}
			_, cases := readCases(t, file)
			for _, c := range cases {
				assert.Subset(t, places, c.places, c.name)
				assert.Empty(t, d.Kernels[c.name].Unchecked, c.name)
				assert.True(t, d.Kernels[c.name].Shared || !strings.HasPrefix(c.want, "races"), c.name)
			}
		})
	}
}

// kernelWith is PTX for a kernel with the given body.
func kernelWith(body string) string {
	return `.version 8.4
.target sm_90
.address_size 64
.extern .shared .align 16 .b8 dynamic[];
.global .u32 counts[8];
.entry k(.param .u64 pointer, .param .u64 size)
{
	.reg .pred %p<2>; .reg .b32 %r<9>; .reg .b64 %rd<9>;
	.shared .align 4 .b8 x[256], y[256];
	ld.param.u64 %rd0, [pointer]; ld.param.u64 %rd1, [size]; mov.u32 %r0, %tid.x; setp.eq.u32 %p0, %r0, 0;
` + body + "\nret;\n}\n"
}

// An access is held to one array only if it is sure to be meant for that.
func TestArraysOfAccesses(t *testing.T) {
	for address, want := range map[string]string{
		"mov.u32 %r1, x; mad.lo.u32 %r2, %r0, 4, %r1;":                                              "x",
		"mov.u32 %r2, y; AGAIN: add.u32 %r2, %r2, 4; @%p0 bra AGAIN;":                               "y",
		"{ .reg .b64 t; cvta.shared.u64 t, y; cvta.to.shared.u64 t, t; cvt.u32.u64 %r2, t; }":       "y",
		"mov.u32 %r1, x; mov.u32 %r3, y; selp.b32 %r2, %r1, %r3, %p0;":                              "",
		"mov.u32 %r2, x; @%p0 ld.global.u32 %r2, [counts];":                                         "",
		"mov.u32 %r1, x; mov.u32 %r3, y; sub.u32 %r3, %r3, %r1; add.u32 %r2, %r1, %r3;":             "",
		"mov.u32 %r1, x; and.b32 %r1, %r1, 15; ld.global.u32 %r3, [counts]; add.u32 %r2, %r3, %r1;": "",
	} {
		checked, err := ptxcheck.Rewrite(kernelWith(address+"st.shared.u32 [%r2], 0;"), nil)
		require.NoError(t, err)
		places := descriptionOf(t, checked.String()).Places
		last := places[len(places)-1]
		assert.Equal(t, []any{driver.Write, want, want != ""}, []any{last.Op, last.Name, last.Array}, address)
	}
}

func TestNeighboursAreCheckedTogetherUntilTheirBaseChanges(t *testing.T) {
	checked := assembled(t, "sm_90", kernelWith(`
		cvta.to.global.u64 %rd2, %rd0; add.u64 %rd2, %rd1, %rd2;
		ld.global.u32 %r1, [%rd2+8]; add.u64 %rd3, %rd2, 16; ld.global.u32 %r2, [%rd3+-12];
		add.u64 %rd2, %rd2, %rd1; ld.global.u32 %r3, [%rd2]; @!%p0 st.global.u32 [%rd3], %r1; @!%p0 st.shared.u32 [x+256], %r1;`))
	d := descriptionOf(t, checked)
	assert.Equal(t, [][]layout.Member{{{4, 1}, {0, 1}}, {{0, 1}}, {{0, 2}}}, d.Groups)
	assert.Equal(t, []layout.Limit{{Span: 8, Align: 4}, {Span: 4, Align: 4}}, d.Kernels["k"].Limits)
}

func TestUnknownAccessIsLeftAndNamed(t *testing.T) {
	const bulk = "cp.async.bulk.global.shared::cta.bulk_group"
	checked := assembled(t, "sm_90", kernelWith(bulk+" [%rd0], [dynamic], 64;"))
	assert.Contains(t, checked, bulk+" [%rd0], [dynamic], 64;")
	assert.Equal(t, bulk, descriptionOf(t, checked).Kernels["k"].Unchecked[0].Instruction)
}

func TestWhatCannotBeCheckedIsAnError(t *testing.T) {
	once, err := ptxcheck.Rewrite(kernelWith(""), nil)
	require.NoError(t, err)
	for want, text := range map[string]string{
		"checks already":  once.String(),
		"64 bits":         strings.Replace(kernelWith(""), "size 64", "size 32", 1),
		"does not define": strings.Replace(kernelWith("call other;"), ".entry", ".extern .func other();\n.entry", 1),
		"truncated":       kernelWith("{"),
	} {
		_, err := ptxcheck.Rewrite(text, nil)
		assert.ErrorContains(t, err, want)
	}
}

// The pass runs in the process of a device, so no text may make it panic or hang.
func FuzzRewrite(f *testing.F) {
	for _, body := range []string{
		"ld.global.v2.u32 {%r1, %r2}, [%rd0+8]; st.shared.u8 [x+3], %r1; bar.sync 0; @%p0 atom.cas.b32 %r1, [%rd1], 0, 1; trap;",
		".loc 1 2 3, function_name f, inlined_at 1 4 5\n{ .reg .b32 t<2>; .param .b32 p; st.param.b32 [p], t1; call (p), k, (p); }",
		"cp.async.cg.shared.global [dynamic], [%rd0], 16, %r0; ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r1}, [%r0];",
		"wmma.store.d.sync.aligned.row.m16n16k16.f32 [%rd0], {%r0, %r1}, %r2; L: @!%p0 bra L;",
	} {
		f.Add(kernelWith(body))
	}
	f.Fuzz(func(t *testing.T, text string) {
		if checked, err := ptxcheck.Rewrite(text, nil); err == nil {
			require.Contains(t, checked.String(), ptxcheck.Symbol)
		}
	})
}
