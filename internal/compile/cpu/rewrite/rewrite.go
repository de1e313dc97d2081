// Package rewrite turns preprocessed HIP into plain C++ for the CPU device. It
// does what macros cannot, and works on tokens: the C++ compiler alone knows
// types, and is left to check whatever a rewrite assumes of them.
//
// Each kernel becomes a function that runs a block (kernel.go), cut into loops where
// that is safe (cut.go). Threads that wait for others are made to let them run (waits.go),
// the lanes of a warp are kept together (lanes.go), and casts and shifts get the values
// that they have on a GPU (arithmetic.go).
package rewrite

import (
	"fmt"
	"strings"
)

// Options choose what is done to a source.
type Options struct {
	// Clang is set for clang++, which wants a lambda's attributes in another place than g++.
	Clang bool
	// HostCode lets kernels be launched with <<<>>>.
	HostCode bool
	// FibersOnly stops kernels from being cut into loops at their barriers.
	FibersOnly bool
	// FuseDeviceCode is for a source that is compiled with no fused multiply-adds, for its host code's sake.
	FuseDeviceCode bool
	// Instrumented is for the copy that checked mode runs, whose hooks must see each thread and barrier. It needs FibersOnly.
	Instrumented bool
	// KeepLibrary leaves most unused functions of headers in, so that their text is the same for nearly every source.
	KeepLibrary bool
	// Fallbacks come from an earlier result that did not compile.
	Fallbacks Fallbacks
}

// Result is a rewritten source.
type Result struct {
	Text string
	// DeviceCode is whether it has a kernel, or other device code outside system headers.
	DeviceCode bool
	// Variables has the unqualified names of its __device__ and __constant__ variables.
	Variables map[string]bool

	assuming []extent // the code that may not compile because of what was done to them
}

// source is one that is being rewritten.
type source struct {
	tokens
	Options
	outline
	waits
	result           Result
	functions        []function       // that may run on the device, in order
	sharedNames      map[string][]int // where its __shared__ variables are declared
	sharedEverywhere map[string]bool  // those in namespaces
	dynamic          map[string]bool  // the extern ones in namespaces, by qualified name

	keepsAddress      map[span]bool            // by parameters
	variableNames     map[span]map[string]bool // by function
	implicitCalls     *reach
	keeping           *reach
	positionedObjects *reach
}

func newSource(preprocessed string, options Options) *source {
	return &source{
		tokens: lex(preprocessed), Options: options, result: Result{Variables: map[string]bool{}},
		sharedNames: map[string][]int{}, sharedEverywhere: map[string]bool{}, dynamic: map[string]bool{},
		keepsAddress: map[span]bool{}, variableNames: map[span]map[string]bool{},
	}
}

// Source never fails: what it cannot make sense of, it leaves for the compiler to report.
func Source(preprocessed string, options Options) Result {
	s := newSource(preprocessed, options)
	for i := range s.tokens {
		if qualifiers[s.at(i)] {
			s.eraseQualifier(i)
		} else if s.at(i) == "__hiploader_instrumented" {
			s.replace(i, fmt.Sprint(s.Instrumented))
		}
	}
	if s.pairBrackets() {
		s.declarations()
		s.launches()
		if s.result.DeviceCode {
			s.deviceCode()
		}
	}
	s.result.Text = s.String()
	return s.result
}

// deviceCode changes expressions first, and then the statements around them.
func (s *source) deviceCode() {
	s.readOutline()
	s.addUnmarkedFunctions()
	s.findWaits()
	s.defineUnmarkedArithmetic()
	for _, f := range s.functions {
		s.refuseUnsupported(f)
		s.signIndexes(f)
		s.numberBarriers(f)
		s.dropRestrict(f)
		s.placeConditionalCalls(f)
		s.defineArithmetic(f)
		s.fuse(f)
		if f.kernel {
			s.kernel(f)
		} else {
			s.markWaits(f, s.statements(f.body))
		}
	}
	if len(s.Fallbacks) == 0 { // after an error, the compiler may suggest any of its names
		s.pruneLibrary()
	}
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

// numberBarriers lets threads that wait at different barriers be noticed, even on one line.
func (s *source) numberBarriers(f function) {
	for i, text := range s.in(f.body) {
		if text == "__syncthreads" && s.at(i+1) == "(" && s.at(i+2) == ")" {
			s.after(i+1, fmt.Sprintf("__builtin_FILE(), __builtin_LINE(), %d", i))
		}
	}
}

// dropRestrict is for clang++, which takes even a barrier to leave a restricted parameter's memory alone.
func (s *source) dropRestrict(f function) {
	for i, text := range s.in(f.params) {
		if s.Clang && strings.HasPrefix(text, "__restrict") {
			s.replace(i, "")
		}
	}
}
