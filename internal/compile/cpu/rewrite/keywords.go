package rewrite

import "maps"

var (
	builtinTypes = set(`void bool char char8_t char16_t char32_t wchar_t short int long signed unsigned float double
		__int128 _Float16 auto`)
	typeQualifiers = set("const volatile __restrict__ __restrict")
	typeKeys       = set("struct class union enum typename")
	// qualifiers are the language's own, which the preprocessor leaves for the rewrite.
	qualifiers = set("__global__ __device__ __host__ __shared__ __constant__ __managed__ __noinline__ __forceinline__ __launch_bounds__")

	keywords = union(builtinTypes, typeQualifiers, typeKeys, qualifiers, annotations, typeOfWords, set(`
		alignof __alignof__ asm __asm __asm__ break case catch const_cast constexpr continue default delete do
		dynamic_cast else explicit extern false for friend goto if inline mutable namespace new noexcept nullptr
		operator register reinterpret_cast return sizeof static static_assert static_cast switch template this
		thread_local throw true try typedef typeid using virtual while __extension__
		and or not xor bitand bitor compl and_eq or_eq xor_eq not_eq`))
)

func union(sets ...map[string]bool) map[string]bool {
	all := map[string]bool{}
	for _, s := range sets {
		maps.Copy(all, s)
	}
	return all
}
