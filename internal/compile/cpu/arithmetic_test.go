package cpu_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/internal/sys/toolkit/toolkittest"
)

func TestCastsAndShiftsGiveAGPUsValues(t *testing.T) {
	cases := []struct {
		expression string
		want       int32
	}{
		{"(unsigned)negative", 0},
		{"(int)huge", math.MaxInt32},
		{"int(-huge)", math.MinInt32},
		{"static_cast<uint32_t>(huge * 2) == ~0u", 1},
		{"(long long)(huge * huge) >> 32", math.MaxInt32},
		{"(unsigned long)negative + (size_t)-huge", 0},
		{"(int)(huge * 0 / 0)", 0},
		{"(unsigned char)huge + (short)huge", 255 - 1},
		{"convert<int>(huge)", math.MaxInt32},
		{"(int)(float)(int)negative * 2 + (int)values[1]", -4 + 7},
		{"values[(int)(negative / -2)]", 7},
		{"lrintf(huge * huge) >> 32 & llround(1e30 * huge) >> 32", math.MaxInt32},
		{"huge", math.MaxInt32},
		{"declared<unsigned short>(negative) + declared<float>(2.5f) * 2", 5},
		{"(bool)(1 / huge) + sizeof(int) * 2", 9},
		{"~0u >> bits", 0},
		{"-8 >> bits", -1},
		{"1 << bits - 8", 0},
		{"1 << 2 << bits - 39 << 1", 16},
		{"(1ull << bits) >> 38", 4},
		{"1 << -bits", 0},
		{"(word <<= bits)", 0},
		{"(word >>= bits - 39)", 3},
		{"(make_int2(1, 2) << bits - 39).y", 4},
		{"Outer<Outer<int>>{{2}}.value.value << Width", 16},
	}
	var source strings.Builder
	source.WriteString(`template <class To> __device__ To convert(float x) { return (To)x; }
		template <class To> __device__ To declared(float x) { const To value = x; return value; }
		template <class Inner> struct Outer { Inner value; };
		enum { Width = 3 };
		__global__ void k(int* out, float negative, float huge, int bits) {
			__shared__ float values[1 << Width];
			values[1] = 7.9f;
	`)
	for i, c := range cases {
		fmt.Fprintf(&source, "{ unsigned word = 6; out[%d] = %s; }\n", i, c.expression)
	}
	toolkittest.EachCompiler(t, func(t *testing.T) {
		dev := open(t)
		module := load(t, dev, compile(t, dev, hip.Program{Source: source.String() + "}"}))
		got, err := run(t, dev, module, "k", shape(1, 1), len(cases), float32(-2), float32(3e10), int32(40))
		require.NoError(t, err)
		for i, c := range cases {
			assert.Equal(t, c.want, got[i], c.expression)
		}
	})
}

func TestWhatCannotGiveAGPUsValueFaults(t *testing.T) {
	const source = `__global__ void converts(int* out, float x) {
		*out += x;
	}
	struct Bits { unsigned field : 9; };
	__global__ void shifts(int* out, int count) {
		Bits bits{1};
		*out = bits.field <<= count;
	}`
	toolkittest.EachCompiler(t, func(t *testing.T) {
		code := compile(t, open(t), hip.Program{Source: source, File: "mine.hip"})
		launch := func(kernel string, argument any) ([]int32, error) {
			dev := open(t)
			return run(t, dev, load(t, dev, code), kernel, shape(1, 1), 1, argument)
		}
		if got, err := launch("converts", float32(3e10)); strings.HasSuffix(t.Name(), "clang++") {
			assert.Equal(t, []int32{math.MaxInt32}, got)
		} else {
			require.ErrorContains(t, err, "the float at mine.hip:2 does not fit its integer")
		}
		got, err := launch("shifts", int32(3))
		require.NoError(t, err)
		assert.Equal(t, []int32{8}, got)
		_, err = launch("shifts", int32(40))
		assert.ErrorContains(t, err, "the shift at mine.hip:7")
	})
}
