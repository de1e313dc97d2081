package ptx_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/internal/text/ptx"
)

const sample = `// .entry no()
.version 8.4
.target sm_90a, debug
.address_size 64
.extern .shared .align 16 .b8 dynamic[];
.global .attribute(.managed) .v2 .u32 pairs[3] = {{1, 2}}, one;
.func (.param .b32 result) later(.reg .b64 a);
.visible .entry k(.param .u64 .ptr.global.align 16 p) .maxntid 8, 4 .pragma "nounroll";
{
	.reg .b32 %r<4>;
	.loc 1 7 3, function_name $name+2, inlined_at 2 9 1
	.shared .f32 tile[0x10];
AGAIN:
	@!%p1 ld.shared::cta.v2.u32 {%r1, %r2}, [dynamic+-8]; /* ; */
	{ call (x), later, (%r1); }
}
.file 1 "/src" "a b.cu", 0, 0
.section .debug_str { $name: .b8 0 }
`

func TestDeclarations(t *testing.T) {
	m, err := ptx.Parse(sample)
	require.NoError(t, err)
	assert.Equal(t, []string{"sm_90a", "debug"}, m.Target)
	assert.Equal(t, map[int]string{1: "/src/a b.cu"}, m.Files)

	variables := slices.Collect(m.Variables)
	require.Len(t, variables, 3)
	assert.True(t, variables[0].Extern && variables[1].Managed)
	assert.Equal(t, []int{0, 24, 8}, []int{variables[0].Bytes, variables[1].Bytes, variables[2].Bytes})

	defined := slices.Collect(m.Functions)
	require.Len(t, defined, 1)
	k := defined[0]
	assert.Equal(t, "(.param .u64 .ptr.global.align 16 p)", k.Header[k.ParamsStart:k.ParamsEnd])
	assert.Equal(t, []int{8, 4}, k.Tuning["maxntid"])
	assert.Equal(t, 8, k.Params[0].Align)
	shared := k.Shared(m)
	require.Len(t, shared, 2)
	assert.Equal(t, []any{64, "dynamic"}, []any{shared[0].Bytes, shared[1].Name})
}

func TestStatements(t *testing.T) {
	m, err := ptx.Parse(sample)
	require.NoError(t, err)
	body, err := slices.Collect(m.Functions)[0].Body()
	require.NoError(t, err)
	var kinds []ptx.Kind
	for _, s := range body {
		kinds = append(kinds, s.Kind)
	}
	require.Equal(t, []ptx.Kind{ptx.Declaration, ptx.Location, ptx.Declaration, ptx.Label, ptx.Instruction, ptx.Open, ptx.Instruction, ptx.Close}, kinds)
	assert.Equal(t, 4, body[0].Variables[0].Count)
	assert.Equal(t, []ptx.Position{{File: 1, Line: 7, Column: 3}, {File: 2, Line: 9, Column: 1}}, []ptx.Position{body[1].At, body[1].Caller})
	assert.Equal(t, "@!%p1 ld.shared::cta.v2.u32 {%r1, %r2}, [dynamic+-8];", body[4].Format())
	base, offset, ok := body[4].Operand(1).Address()
	assert.Equal(t, []any{"dynamic", int64(-8), true}, []any{base, offset, ok})
}

func TestErrors(t *testing.T) {
	_, err := ptx.Parse("int main() {}")
	require.ErrorIs(t, err, ptx.ErrNotPTX)
	_, err = ptx.Parse(".version 8.0\n.target sm_90\n.entry k() {\nret;")
	assert.ErrorContains(t, err, "line 4: expected }")
}

// An instruction that has been formatted reads back the same.
func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		m, err := ptx.Parse(text)
		if err != nil {
			return
		}
		for function := range m.Functions {
			function.Shared(m)
			body, err := function.Body()
			for _, s := range body {
				if err != nil || s.Kind != ptx.Instruction || slices.Contains(s.Operands, "") {
					continue
				}
				if again, err := ptx.ParseStatements(s.Format()); assert.NoError(t, err) {
					assert.Equal(t, s.Format(), again[0].Format())
				}
			}
		}
	})
}

func TestPruneKeepsWhatIsNamedLinkedOrWanted(t *testing.T) {
	const before, after = ".version 8.0\n.target sm_90\n.global .u32 used;\n", `
.visible .global .u32 linked;
.global .u32 wanted, beside;
.global .u32 kept;
.const .u32 constant;
.global .u32 pointedAt;
.global .u64 pointer = generic(pointedAt);
.entry k() { ld.global.u32 %r1, [used+0]; ld.global.u64 %rd1, [pointer]; }
`
	pruned, removed, err := ptx.Prune(before+".global .u32 use = 1;"+after+"\x00", func(name string) bool { return name == "kept" })
	require.NoError(t, err)
	assert.Equal(t, before+after, pruned)
	assert.Equal(t, 1, removed)
}
