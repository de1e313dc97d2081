package rewrite

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPlainCodeIsLeftAlone(t *testing.T) {
	const text = `# 1 "a b.cc"
#pragma pack(1)
auto s = u8R"x(__global__ )" k<<<1, 1>>>() { )x"; char c = '"', d = '\''; int n = 1'000;
const char* t = "__shared__ \" (";
template <> int operator<<<int>(A, B<C<D<int>>>(x));
void f() __attribute__((__noinline__));
`
	result := Source(text, Options{HostCode: true})
	assert.Equal(t, text, result.Text)
	assert.False(t, result.DeviceCode)
}

func TestLaunchFindsItsKernel(t *testing.T) {
	for _, kernel := range []string{"k", "::a::k", "a<b>::template k<c<d>, (1 > 2)>", "(k<1, 2>)", "(*p)", "table[i][j]", "o.p->k", "pick(1)"} {
		for _, before := range []string{"if (x)", "else", "return", "case 1:", "x > y ? z :"} {
			text := Source("void f() { "+before+" "+kernel+"<<<1, 2>>>(3); }", Options{HostCode: true}).Text
			want := before + " (__hiploader::Configured(__hiploader::LaunchConfig(1, 2)), " + kernel + "(3));"
			assert.Contains(t, strings.ReplaceAll(text, " ", ""), strings.ReplaceAll(want, " ", ""))
		}
	}
}

// FuzzSource checks that broken code gets as far as the compiler, on its own lines.
func FuzzSource(f *testing.F) {
	paths, err := filepath.Glob("../testdata/*.hip")
	require.NoError(f, err)
	for _, path := range append(paths, "../testdata/library/launches.cu") {
		text, err := os.ReadFile(path)
		require.NoError(f, err)
		for part := range strings.SplitSeq(string(text), "\n\n") {
			f.Add(part)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		result := Source(text, Options{HostCode: true})
		// A literal may span lines, and be repeated. A pragma is followed by a line marker.
		if !strings.ContainsAny(text, `"'`) && !strings.Contains(result.Text, "#pragma GCC") {
			assert.Equal(t, strings.Count(text, "\n"), strings.Count(result.Text, "\n"))
		}
		MergePasses(text, strings.ReplaceAll(text, "int", "long"))
	})
}
