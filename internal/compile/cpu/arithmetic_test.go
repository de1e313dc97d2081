package cpu_test

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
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
		{"(Bits{1}.field << bits - 39) - 33 < 0", 1},
		{"((narrow.field) >> bits - 40) - 33 < 0", 1},
		{"(Bits{1}.whole << bits - 39) - 33 < 0", 0},
		{"Width << bits", 0},
		{"__bitextract_u64(0xabcull << 36, bits, 8) + __bitextract_u64(7, 60, bits - 35) + __bitextract_u32(~0u, 3, 0)", 0xab + 0x10},
		{"(Red << bits - 39) + (Red >> bits)", 77},
		{"Pixel(negative, bits).cast + Pixel(negative, bits).plain", 0},
		{"Pixel(negative, bits).mask", 0},
		{"Defaults{bits, negative}.mask | Defaults{bits, negative}.cast", 0},
		{"by_default()", 0},
		{"Outer<Outer<int>>{{2}}.value.value << Width", 16},
	}
	var source strings.Builder
	source.WriteString(`template <class To> __device__ To convert(float x) { return (To)x; }
		template <class To> __device__ To declared(float x) { const To value = x; return value; }
		template <class Inner> struct Outer { Inner value; };
		enum { Width = 3 };
		enum Colour { Red = 1 };
		__device__ int operator<<(Colour, int count) { return count * 77; }
		struct Bits { unsigned field : 4, whole : 32; };
		struct Pixel {
			unsigned char cast;
			unsigned plain, mask;
			__device__ Pixel(float plain, int bits) : cast((unsigned)plain), plain(plain), mask{~0u >> bits} {}
		};
		struct Defaults { int bits; float x; unsigned mask = ~0u >> bits, cast{(unsigned)x}; };
		__device__ int forty = 40;
		__device__ unsigned by_default(unsigned mask = ~0u >> forty) { return mask; }
		__global__ void k(int* out, float negative, float huge, int bits) {
			__shared__ float values[1 << Width];
			values[1] = 7.9f;
			const Bits narrow{1};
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
	}
	__global__ void narrows(int* out, float x) { *out = make_uchar2(x, 0).x; }`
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
		_, err := launch("narrows", float32(300))
		require.ErrorContains(t, err, "the float at mine.hip:9 does not fit its integer")
		got, err := launch("shifts", int32(3))
		require.NoError(t, err)
		assert.Equal(t, []int32{8}, got)
		_, err = launch("shifts", int32(40))
		assert.ErrorContains(t, err, "the shift at mine.hip:7")
	})
}

func TestHostCodeKeepsItsOwnArithmetic(t *testing.T) {
	library := driver.Library{Files: []driver.SourceFile{{Path: "both.hip", Text: `
		#include <numeric>
		__host__ __device__ float error(float x) { return x * x - (1 + 0x1p-11f); }
		constexpr unsigned low_bits(int count) { return ~0u >> (32 - count); }
		__global__ void k(float* out, float x, int zero) { out[0] = x * x - (1 + 0x1p-11f), out[1] = low_bits(zero); }
		volatile float input = 1 + 0x1p-12f; // its square has a bit that a float cannot hold
		extern "C" int check() {
			float x = input, *out;
			hipMallocManaged(&out, 8);
			k<<<1, 1>>>(out, x, 0);
			hipDeviceSynchronize();
			#if defined(__x86_64__) && (defined(__clang__) || __GNUC__ >= 12)
			const bool unfused = __builtin_cpu_supports("avx2") && out[0] != 0x1p-24f;
			#else
			const bool unfused = false;
			#endif
			const int wrong = (error(x) != 0) | (std::inner_product(&x, &x + 1, &x, -1 - 0x1p-11f) != 0) << 1 | unfused << 2 | (out[1] != 0) << 3;
			hipFree(out);
			return wrong;
		}`}}}
	toolkittest.EachCompiler(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "both.so")
		buildLibrary(t, library, path)
		assert.Zero(t, call(t, path, "check"))
	})
}
