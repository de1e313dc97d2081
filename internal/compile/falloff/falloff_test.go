package falloff

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyTheEndsOfExportedFunctionsAreMarked(t *testing.T) {
	for source, want := range map[string]string{
		"TEST(f) { g(); }": "1",
		"# 1 \"a.h\" 1 3\n{\n# 7 \"a.c\" 2\n}\nint f() {}":                                            "8",
		"std::int32_t f() {} auto g() -> int {} int h(a) int a; {}":                                   "1 1 1",
		"int f(void) { g(); }":                                                                        "1",
		"int f() { if (a) return 1; }":                                                                "1",
		"int f() { if (a) { return 1; }\n}":                                                           "2",
		"int f() { if (a) return 1; else return 2; }":                                                 "1",
		"int f() { return 1; out: g(); }":                                                             "1",
		"int f() { return []{ g(); }(), 1; }":                                                         "1",
		"int f() {\n#if A\nreturn 1;\n#endif\n}":                                                      "5",
		`extern "C" { namespace n { API(int) f() noexcept {} } }`:                                     "1",
		"void* f() {} long g() {}":                                                                    "1 1",
		"int f() try { g(); } catch (...) {}":                                                         "1 1",
		"#define A {\\\r\n{\r\nint f() { // }\r\n/* }\r\n*/ g('}', \"\\\"}\", R\"x(})\")x\", 1'0); }": "5",

		"function<int(int)> f{g}; struct S : B<f(1)> {};":     "",
		"# 1 \"a.h\" 1 3\nint f() {}":                         "",
		"int f() { int volatile ___ = 1; ::exit(___); }":      "",
		"int f() { g(); return 1; }":                          "",
		"void f() {} int main() {}":                           "",
		"__device__ int f() {} template <class T> T g() {}":   "",
		"struct __align__(8) S { int f() {} }; int A::f() {}": "",
		"int a[] = {f()}; auto g = []() {};":                  "",
		"int f() {\n#if A\nif (a) {\n#else\n{\n#endif\n}\n}":  "",
		"#define OPEN {\nint f() { if (a) OPEN g(); } h(); }": "",
		"int f() { \"": "",
	} {
		var ends []string
		for _, end := range functionEnds(source) {
			assert.Equal(t, byte('}'), source[end.offset])
			ends = append(ends, fmt.Sprint(end.line))
		}
		assert.Equal(t, want, strings.Join(ends, " "), source)
		assert.Equal(t, want == "", mark(source, true) == source, source)
	}
}

func TestAHelperIsReportedOnlyIfEveryCallUsesItsResult(t *testing.T) {
	for calls, want := range map[string]bool{
		"return f(1, (2));": true, "x = f(); if (f()) {} while (!(f())) {}": true, "(f()) != 0; return (f());": true, "f() ? g() : g();": true,
		"": false, "f();": false, "x = f(); f();": false, "return f(), 0;": false, "(void)f();": false, "(void)(f());": false, "void(f());": false,
		"if (f(), x) {}": false, "x && f();": false, "x ? f() : f();": false, "for (;; f()) {}": false, "x = f(); p = f;": false, "x = ({ f(); 1; });": false,
	} {
		text := "# 1 \"a.c\"\nstatic int f(); static int f() {}\nvoid g() { " + calls + " }"
		assert.Equal(t, want, strings.Contains(mark(text, false), ", 1);}"), calls)
		text = strings.ReplaceAll(text, "static", "")
		assert.Equal(t, want, strings.Contains(mark(text, true), ", 1);}"), calls)
		assert.NotContains(t, mark(text, false), ", 1);}")
	}
	assert.NotContains(t, mark("# 1 \"a.c\"\nVoid f() {} void g() { return f(); }", true), ", 1);}")
}

func FuzzMark(f *testing.F) {
	f.Add("int f() { R\"(")
	f.Add("# 1\nint f() {} x = f(")
	f.Add("#if\\")
	f.Add("(){}'\\")
	f.Fuzz(func(t *testing.T, source string) {
		assert.GreaterOrEqual(t, strings.Count(mark(source, true), "\n"), strings.Count(source, "\n"))
	})
}
