package codeobject

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip/driver"
)

func objectOf(t *testing.T, names map[string]string, lowered ...string) *Object {
	object := &Object{Names: names}
	for _, name := range lowered {
		object.Kernels = append(object.Kernels, Kernel{Name: name})
	}
	require.NoError(t, object.describe(Notes{}))
	return object
}

func TestSpellingThatCPlusPlusIgnores(t *testing.T) {
	spellings := map[string][]string{
		"plain":                  {"plain", " & plain ", "::plain", "(&plain)"},
		"_ZL2f1Pi":               {"f1", "&f1"},
		"_ZN2N12N22f2EPi":        {"N1::N2::f2", "& ::N1 :: N2::f2"},
		"_ZN12_GLOBAL__N_11hEv":  {"h", "(anonymous namespace)::h"},
		"_Z1kIiEvv":              {"k<int>", "k< signed >", "k<int32_t>"},
		"_Z1kIjEvv":              {"k<unsigned>", "k<int unsigned>", "k<std::uint32_t>"},
		"_Z1kIlEvv":              {"k<long int>"},
		"_Z1kIxEvv":              {"k<long  long>"},
		"_Z1kIcEvv":              {"k<char>"},
		"_Z1kIaEvv":              {"k<signed char>", "k<int8_t>"},
		"_Z1kIPKfEvv":            {"k<const float *>", "k<float const*>"},
		"_Z1tILj256ELs2ELb1EEvv": {"t<256, 2, true>", "t<0x100u,2,true>", "t<N * 2, 2, true>", "t<N*2,2,true>"},
		"_Z1kI1AI1BEEvv":         {"k<A<B>>", "k< ::A<B> >"},
	}
	var lowered []string
	for name := range spellings {
		lowered = append(lowered, name)
	}
	object := objectOf(t, map[string]string{"&t<N*2, 2, true>": "_Z1tILj256ELs2ELb1EEvv"}, lowered...)
	for want, names := range spellings {
		for _, name := range append(names, want) {
			if kernel, err := object.Kernel(name); assert.NoError(t, err) {
				assert.Equal(t, want, kernel.Name, name)
			}
		}
	}
}

func TestUnknownAndAmbiguousNames(t *testing.T) {
	overloads := objectOf(t, nil, "_Z1kPf", "_Z1kPd")
	_, err := overloads.Kernel("k")
	assert.EqualError(t, err, `the kernel name "k" is ambiguous; use a lowered name: _Z1kPf for k(float*), _Z1kPd for k(double*)`)
	_, err = overloads.Global("k")
	assert.EqualError(t, err, `no variable "k": the module has no variables`)

	var many []string
	for i := range 1000 {
		many = append(many, fmt.Sprint("kernel", i))
	}
	_, err = objectOf(t, nil, many...).Kernel("kernel777x")
	assert.ErrorIs(t, err, driver.NotFound)
	assert.Regexp(t, `^no kernel "kernel777x": the module has kernel777, .{0,300} and 980 more$`, err.Error())
}

func TestSignatures(t *testing.T) {
	for lowered, want := range map[string]string{
		"_Z1kv":                            "",
		"_Z1kbcahmd":                       "bool1 char1 int1 uint1 uint8 float8",
		"_Z1kPKfPvPPiRdPA16_f":             "pointer8>float4 pointer8>0 pointer8>pointer8 pointer8>float8 pointer8>float4",
		"_Z1k6__halfP13__nv_bfloat16DF16_": "float2 pointer8>bfloat2 float2",
		"_Z1k6float3P15HIP_vector_typeIiLj4EEN2ns1SE": "named12 pointer8>named16 named0",
		"_Z1kIJifEEvDpT_":                "int4 float4",
		"_Z1kIdEvPT_N6TraitsIS0_E4typeE": "pointer8>float8 0",
	} {
		params := signature(parseMangled(lowered))
		var got []string
		for _, p := range params {
			text := fmt.Sprint(p.Kind, p.Size)
			if p.Kind == Pointer {
				text += fmt.Sprint(">", p.Elem.Kind, p.Elem.Size)
			}
			got = append(got, text)
		}
		assert.Equal(t, want, strings.Join(got, " "), lowered)
	}
}

func TestForPicksTheClosestTarget(t *testing.T) {
	target := func(arch string) driver.Target {
		if strings.HasPrefix(arch, "gfx") {
			return driver.Target{Backend: driver.AMD, Arch: arch}
		}
		return driver.Target{Backend: driver.NVIDIA, Arch: arch}
	}
	file := &File{}
	for arch := range strings.FieldsSeq("compute_75 compute_90a sm_80 sm_86 sm_100a gfx90a gfx90a:xnack+ gfx942:sramecc- gfx11-generic gfx1100") {
		file.Objects = append(file.Objects, Object{Target: target(arch)})
	}
	for device, want := range map[string]string{
		"sm_75": "compute_75", "sm_80": "sm_80", "sm_89": "sm_86", "sm_90": "compute_90a", "sm_100": "sm_100a", "sm_103": "compute_75",
		"gfx90a:sramecc+:xnack-": "gfx90a", "gfx90a:sramecc+:xnack+": "gfx90a:xnack+", "gfx1100": "gfx1100", "gfx1101": "gfx11-generic",
	} {
		if object, err := file.For(target(device)); assert.NoError(t, err) {
			assert.Equal(t, want, object.Arch, device)
		}
	}
	for _, device := range []string{"sm_70", "gfx942:sramecc+:xnack-", "gfx1200"} {
		_, err := file.For(target(device))
		assert.ErrorIs(t, err, driver.NoBinaryForDevice)
		assert.ErrorContains(t, err, "sm_86 (nvidia), but the device is "+device)
	}
}
