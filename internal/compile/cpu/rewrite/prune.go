package rewrite

import (
	"strings"

	"github.com/hiploader/hiploader/internal/text/lazy"
)

// Reading the device library is most of what a small kernel takes to compile, and the special functions
// are most of what <cmath> takes. A function that nothing names cannot be called, so those are taken out first.

// specialMath matches libstdc++'s headers of special functions, such as std::cyl_bessel_j.
var specialMath = lazy.Regexp(`/c\+\+/[^/]+/(bits/specfun\.h|tr1/\w+\.tcc)"$`)

// noteLibraryFunction is for the declaration of a function in a namespace.
func (s *source) noteLibraryFunction(f signature, declaration span) {
	if s.mayPrune(f) && !f.implicit && !s.contains(f.head, keptWords) {
		s.libraryFunctions[f.name] = append(s.libraryFunctions[f.name], declaration)
	}
}

func (s *source) mayPrune(f signature) bool {
	at := s.tokens[f.params.end]
	if at.inLibrary() {
		return !s.KeepLibrary && !strings.Contains(at.file, "/cpu/") // the rewrite itself names what is there
	}
	// Even precompiled, a function that is no template has g++ instantiate all that it calls.
	return at.system && (!s.KeepLibrary || s.at(f.head.start) != "template") && specialMath().MatchString(at.file)
}

// keptWords mark what is there for its own sake.
var keptWords = set("used __used__ constructor __global__")

func (s *source) pruneLibrary() {
	candidate := make([]bool, len(s.tokens))
	for _, declarations := range s.libraryFunctions {
		for _, declaration := range declarations {
			for i := range s.in(declaration) {
				candidate[i] = true
			}
		}
	}
	var keep func(i int)
	keep = func(i int) {
		if s.tokens[i].kind != word {
			return
		}
		declarations, unused := s.libraryFunctions[s.at(i)]
		if !unused {
			return
		}
		delete(s.libraryFunctions, s.at(i))
		for _, declaration := range declarations {
			for j := range s.in(declaration) {
				keep(j)
			}
		}
	}
	for i := range s.tokens {
		if !candidate[i] {
			keep(i)
		}
	}
	for _, declarations := range s.libraryFunctions {
		for _, declaration := range declarations {
			s.erase(declaration)
		}
	}
}

// WithoutRuntime leaves only the declarations of the functions that g++ has as __HIPLOADER_OPAQUE.
func WithoutRuntime(preprocessed string) string {
	ts := tokens(lex(preprocessed))
	if !ts.pairBrackets() {
		return preprocessed
	}
	for i, t := range ts {
		if t.text == "noipa" && t.inLibrary() && ts.at(i-4) == "inline" {
			body := ts.find(ts.next(i-2), "{")
			ts.replace(i-4, "")
			ts.erase(span{body, ts.next(body)})
			ts.replace(body, ";")
			for j := range ts.in(ts.inside(body)) {
				ts[j].lead = loopPragma().ReplaceAllString(ts[j].lead, "")
			}
		}
	}
	return ts.String()
}

var loopPragma = lazy.Regexp(`#pragma GCC unroll.*`)
