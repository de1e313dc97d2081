package array

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

var f32 = Type{Float, 4}

func mustType(t require.TestingT, name string) Type {
	elem, err := ParseType(name)
	require.NoError(t, err)
	return elem
}

func ofBytes(elem Type, data []byte) Array {
	return Array{elem, Shape{len(data) / elem.Size}, func(dst []byte, first int) error {
		copy(dst, data[first*elem.Size:])
		return nil
	}}
}

func contents(t *testing.T, a Array) []byte {
	all := make([]byte, a.Bytes())
	require.NoError(t, a.Each(t.Context(), func(chunk []byte, first int) error {
		copy(all[first*a.Type.Size:], chunk)
		return nil
	}))
	return all
}

// parse reads "f32 1 2.5 poison".
func parse(t *testing.T, text string) Array {
	words := strings.Fields(text)
	elem := mustType(t, words[0])
	var data []byte
	for _, word := range words[1:] {
		if word == "poison" {
			data = append(data, contents(t, Poison(elem, nil))...)
			continue
		}
		literal, err := ParseLiteral(word)
		require.NoError(t, err)
		scalar, err := literal.As(elem)
		require.NoError(t, err)
		data = append(data, scalar.Bytes...)
	}
	return ofBytes(elem, data)
}

func TestLiteralsFitOrAreRefused(t *testing.T) {
	for _, c := range []struct{ text, elem, want string }{
		{"7", "i32", "7"}, {"-128", "i8", "-128"}, {"010", "u8", "10"}, {"0xff", "u8", "255"}, {"1e3", "i16", "1000"},
		{"2.0", "i32", "2"}, {"true", "bool", "1"}, {"-0", "u8", "0"}, {"0x0", "f32", "0"}, {"0x10", "f32", "16"},
		{"18446744073709551615", "u64", "18446744073709551615"}, {"-9223372036854775808", "i64", "-9223372036854775808"},
		{"0.1", "f32", "0.1"}, {"-0.0", "f64", "-0"}, {"-inf", "f16", "-Inf"}, {"nan", "bf16", "NaN"}, {"-nan", "f32", "NaN"},
		{"65504", "f16", "65504"}, {"1-2.5j", "c64", "(1-2.5i)"}, {"3", "c128", "(3+0i)"}, {"1.00390625", "bf16", "1"},
		// Just above a tie, which rounding by way of a float32 would lose.
		{"1.003906250001", "bf16", "1.0078125"}, {"1.000488281251", "f16", "1.0009766"},

		{"2.5", "i32", ""}, {"128", "i8", ""}, {"-1", "u64", ""}, {"18446744073709551616", "u64", ""}, {"2", "bool", ""},
		{"nan", "i32", ""}, {"1e39", "f32", ""}, {"1e-60", "f32", ""}, {"65520", "f16", ""}, {"1e999", "f64", ""},
		{"1e-999", "f64", ""}, {"2j", "f32", ""},
	} {
		literal, err := ParseLiteral(c.text)
		require.NoError(t, err)
		scalar, err := literal.As(mustType(t, c.elem))
		if c.want == "" {
			require.ErrorContains(t, err, "does not fit", "%+v", c)
			continue
		}
		require.NoError(t, err, "%+v", c)
		require.Equal(t, c.want, scalar.String(), "%+v", c)
	}
	for _, text := range []string{"", "1/2", "1_000", "2.5f", "7i7", "300u8", "1e99999999", "--1"} {
		_, err := ParseLiteral(text)
		require.Error(t, err, text)
	}
}

func TestCompareFindsEveryWrongElement(t *testing.T) {
	for _, c := range []struct {
		got, want string
		wrong     int
	}{
		{"f32 1 nan inf -inf -0.0", "f64 1.00001 nan inf -inf 0", 0},
		{"f32 1 nan 1 inf 1e38 -inf", "f32 nan 1 inf 1 inf inf", 6},
		{"f32 0 0", "f32 1e-6 1e-6", 2},
		{"f32 1e-5 1 1", "f32 0 1 1", 0},
		{"f32 1e-30", "f32 0", 1},
		{"f32 1.001 1e6", "f32 1 1e6", 1},
		{"f32 1.001 1 1e6", "f32 1 1 1e6", 1},
		{"f64 1.7e308", "f64 -1.7e308", 1},
		{"f32 poison poison 1", "f32 nan poison 1", 2},
		{"f16 poison 3", "i64 0 3", 1},
		{"i32 poison", "i32 poison", 1},
		{"u8 poison poison", "u8 165 0", 1},
		{"bool poison 1 0", "bool 1 1 0", 1},
		{"i32 -1 5", "i64 -1 5", 0},
		{"i64 -1", "u64 18446744073709551615", 1},
		{"i64 9007199254740993", "i64 9007199254740992", 1},
		{"i64 9007199254740993 -3 0 2 0 0", "f64 9007199254740992 -3 -0.0 2.5 nan inf", 4},
		{"c64 1+1j 100+0.001j nan+1j", "c128 1+1j 100 nan+1j", 0},
		{"c64 1+1j nan+2j 1 poison", "c64 1-1j nan+1j inf nan+nanj", 4},
	} {
		got, want := parse(t, c.got), parse(t, c.want)
		require.NoError(t, Comparable(got, want))
		scale, err := ScaleOf(t.Context(), want)
		require.NoError(t, err)
		rtol := got.Type.DefaultRtol()
		verdict, err := Compare(t.Context(), got, Rule{Want: &want, Rtol: rtol, Atol: rtol * scale.Main, Poisoned: true})
		require.NoError(t, err)
		require.Equal(t, c.wrong, verdict.Wrong, "%+v", c)
		require.Equal(t, got.Shape.Len(), verdict.Compared)
	}
}

func TestPartialExcusesOnlyPoison(t *testing.T) {
	want := parse(t, "f32 1 2 3 4")
	verdict, err := Compare(t.Context(), parse(t, "f32 1 poison nan poison"), Rule{Want: &want, Poisoned: true, Partial: true})
	require.NoError(t, err)
	require.Equal(t, []int{2, 2, 1, 2}, []int{verdict.Compared, verdict.Unwritten, verdict.Wrong, verdict.First})
}

func TestVerdictSpansChunks(t *testing.T) {
	want := Iota(f32, Shape{3*chunkLen + 5})
	data := contents(t, want)
	values := View[float32](data)
	values[chunkLen+7], values[2*chunkLen], values[len(values)-1] = 1, 2, 0
	verdict, err := Compare(t.Context(), ofBytes(f32, data), Rule{Want: &want})
	require.NoError(t, err)
	require.Equal(t, []any{3, chunkLen + 7, "1", "262151", float64(len(values) - 1)},
		[]any{verdict.Wrong, verdict.First, verdict.Got.String(), verdict.Want.String(), verdict.MaxError})
}

func TestMedianIsNeverAboveTheTrueOne(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		values := rapid.SliceOf(rapid.Float64Range(-1e100, 1e100)).Draw(rt, "values")
		var sizes []float64
		for _, value := range values {
			if value != 0 {
				sizes = append(sizes, math.Abs(value))
			}
		}
		slices.Sort(sizes)
		exact := 0.0
		if n := len(sizes); n > 0 {
			exact = sizes[(n-1)/2]
		}
		m, err := magnitudesOf(t.Context(), ofBytes(Type{Float, 8}, View[byte](append(values, math.NaN(), math.Inf(1)))))
		require.NoError(rt, err)
		median := m.quantile(0.5)
		require.LessOrEqual(rt, median, exact*(1+1e-15))
		require.GreaterOrEqual(rt, median, exact*0.999-1e-300)
	})
	scale, err := ScaleOf(t.Context(), Iota(f32, Shape{4 * chunkLen}))
	require.NoError(t, err)
	require.InEpsilon(t, 2*chunkLen, scale.Main, 0.001)
}

func TestFillsOfEveryType(t *testing.T) {
	const count = 2*blockLen + 3
	for _, elem := range Types {
		at := func(data []byte, i int) float64 {
			return decode(make([]float64, 2), elem, data[i*elem.Size:][:elem.Size])[0]
		}
		iota := contents(t, Iota(elem, Shape{count}))
		require.Equal(t, []float64{0, 1}, []float64{at(iota, 0), at(iota, 1)}, elem)
		if elem.Size > 1 {
			require.EqualValues(t, 2*blockLen, at(iota, 2*blockLen), elem)
		}

		random := contents(t, Random(elem, Shape{count}, 1, 0))
		require.Equal(t, random, contents(t, Random(elem, Shape{count}, 1, 0)))
		require.NotEqual(t, random, contents(t, Random(elem, Shape{count}, 0, 1)))
		require.NotEqual(t, random, contents(t, Random(elem, Shape{count}, 1, 1)))
		require.NotEqual(t, random[:blockLen], random[blockLen*elem.Size:][:blockLen])
		for i := range count {
			require.True(t, at(random, i) >= 0 && (elem.Exact() || at(random, i) < 1), elem)
		}

		verdict, err := Compare(t.Context(), Poison(elem, Shape{count}), Rule{Poisoned: true})
		require.NoError(t, err)
		require.Equal(t, elem.poisonIsLikely(), verdict.Wrong != count, elem)
	}
}

func BenchmarkCompare(b *testing.B) {
	data := make([]byte, 256<<20)
	require.NoError(b, Random(f32, Shape{len(data) / 4}, 0, 0).Read(data, 0))
	near := slices.Clone(data)
	for i := 0; i < len(near); i += 4 {
		near[i] ^= 1
	}
	want := ofBytes(f32, data)
	for name, got := range map[string][]byte{"equal": data, "near": near} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(data)))
			for b.Loop() {
				_, _ = Compare(b.Context(), ofBytes(f32, got), Rule{Want: &want, Rtol: 1e-4, Poisoned: true})
			}
		})
	}
	b.Run("median", func(b *testing.B) {
		b.SetBytes(int64(len(data)))
		for b.Loop() {
			_, _ = ScaleOf(b.Context(), want)
		}
	})
}
