// Package rewrite turns preprocessed HIP into plain C++ for the CPU device. It
// does what macros cannot, and works on tokens: the C++ compiler alone knows
// types, and is left to check whatever a rewrite assumes of them.
package rewrite

// Options choose what is done to a source.
type Options struct {
	// Clang is set for clang++, which wants a lambda's attributes in another place than g++.
	Clang bool
	// HostCode lets kernels be launched with <<<>>>.
	HostCode bool
	// Split cuts kernels into loops at their barriers, where that is safe.
	Split bool
}

// Result is a rewritten source.
type Result struct {
	Text string
	// DeviceCode is whether it has a kernel, or other device code outside system headers.
	DeviceCode bool
	// Variables has the unqualified names of its __device__ and __constant__ variables.
	Variables map[string]bool
	// Split counts the kernels that were cut. If such a text does not compile,
	// it may be that an assumption was wrong: try again without Options.Split.
	Split int
}

// source is one that is being rewritten.
type source struct {
	tokens
	Options
	result    Result
	functions []function      // the __global__ and __device__ ones that it defines
	shared    map[string]bool // the names of its __shared__ variables
	dynamic   map[string]bool // the extern ones in namespaces, by qualified name

	// These are declared in namespaces.
	volatileShared  map[string]int
	volatileGlobals map[string]bool

	volatileWords  map[string]bool
	takesReference map[string]bool
}

func newSource(preprocessed string, options Options) *source {
	return &source{
		tokens: lex(preprocessed), Options: options, result: Result{Variables: map[string]bool{}},
		shared: map[string]bool{}, dynamic: map[string]bool{}, volatileShared: map[string]int{}, volatileGlobals: map[string]bool{},
	}
}

// Source never fails: what it cannot make sense of, it leaves for the compiler to report.
func Source(preprocessed string, options Options) Result {
	s := newSource(preprocessed, options)
	for i := range s.tokens {
		if qualifiers[s.at(i)] {
			s.eraseQualifier(i)
		}
	}
	if s.pairBrackets() {
		s.declarations()
		s.launches()
		s.takesReference = s.takesReferences()
		// Cutting takes an expression with no call in it, but to min and max, to be what it seems.
		varying := s.reaching(set("threadIdx __lane_id atomicAdd atomicInc atomicCAS atomicExch"))
		s.Split = s.Split && !varying["operator"] && !varying["min"] && !varying["max"]
		for _, f := range s.functions {
			s.refuseUnsupported(f)
			s.signIndexes(f)
			s.numberBarriers(f)
			s.dropRestrict(f)
		}
		s.lockstep()
		for _, f := range s.functions {
			if f.kernel {
				s.kernel(f)
			}
		}
	}
	s.result.Text = s.String()
	return s.result
}

func (s *source) eraseQualifier(i int) {
	switch {
	case s.at(i) == "__forceinline__":
		s.replace(i, s.inlineOnce(i))
	case s.at(i) != "__noinline__":
		s.replace(i, "")
		s.result.DeviceCode = s.result.DeviceCode || !s.tokens[i].system || s.at(i) == "__global__"
	case s.at(i-1) != "(" && s.at(i-1) != "," && s.at(i-1) != "::" && s.at(i-1) != "[": // else it is an attribute already
		s.replace(i, "__attribute__((noinline))")
	}
}

// inlineOnce is nothing if the specifiers around i have the word already: g++ refuses it twice.
func (ts tokens) inlineOnce(i int) string {
	for _, step := range []int{-1, 1} {
		for j := i + step; ts.isWord(j); j += step {
			if text := ts.at(j); text == "inline" || text == "__inline__" || text == "__inline" {
				return ""
			}
		}
	}
	return "inline"
}

var asmWords = set("asm __asm __asm__")

func (s *source) refuseUnsupported(f function) {
	for i, text := range s.in(f.body) {
		if !asmWords[text] || s.tokens[i].system {
			continue
		}
		open := s.find(i, "(")
		if s.at(open) == "(" && (s.at(open+1) != `""` || s.tokens[open+2].kind == literal) { // "" is only a compiler barrier
			s.erase(span{i, s.next(open)})
			s.replace(i, "__hiploader::inline_ptx()")
		}
	}
}
