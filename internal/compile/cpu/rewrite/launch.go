package rewrite

import (
	"sort"
	"strings"
)

// launches rewrites kernel<<<config>>>(args), as hiploader/cpu/kernel.h shows.
// Like nvcc, it accepts spaces between the angle brackets.
func (s *source) launches() {
	for open := range s.tokens {
		if s.at(open) != "<<" || s.at(open+1) != "<" || s.at(open-1) == "operator" {
			continue
		}
		config, excess, args, ok := s.configuration(open + 2)
		if !ok {
			continue
		}
		setUp := "__hiploader::Configured(__hiploader::LaunchConfig(" + s.spell(config) + excess + "))"
		if !s.HostCode || s.inKernel(open) {
			setUp = "__hiploader::launch_from_kernel()"
		}
		s.erase(span{open, args})
		s.before(s.operandStart(open), "("+setUp+", ")
		s.after(s.partner(args), ")")
	}
}

// configuration reads up to >>>. Excess is any > before those three, which
// closes template arguments.
func (ts tokens) configuration(start int) (config span, excess string, args int, ok bool) {
	for end := start; ts.at(end) != "" && ts.at(end) != ";" && !ts.closes(end); end = ts.next(end) {
		angles := ""
		for args = end; ts.at(args) == ">" || ts.at(args) == ">>"; args++ {
			angles += ts.at(args)
		}
		if excess, ok = strings.CutSuffix(angles, ">>>"); ok && ts.at(args) == "(" {
			return span{start, end}, excess, args, true
		}
	}
	return span{}, "", 0, false
}

func (s *source) inKernel(i int) bool {
	n := sort.Search(len(s.functions), func(n int) bool { return s.functions[n].body.start > i })
	return n > 0 && s.functions[n-1].kernel && i < s.functions[n-1].body.end
}

// operandStart goes back over the postfix expression that ends before end:
// ns::k<T>, table[i], (*pointer), object.member, T{}.member or choose(n).
func (ts tokens) operandStart(end int) int {
	i := end
	for {
		switch ts.at(i - 1) {
		case "]":
			i = ts.partner(i - 1)
			continue
		case ")":
			if i = ts.partner(i - 1); ts.isName(i-1) || ts.at(i-1) == ">" || ts.at(i-1) == "]" {
				continue
			}
			return i
		case "}":
			i = ts.partner(i - 1)
			continue
		case ">", ">>":
			i = ts.anglesStart(i - 1)
		}
		if !ts.isWord(i - 1) {
			return i
		}
		if i--; ts.at(i-1) == "template" {
			i--
		}
		switch link := ts.at(i - 1); {
		case link == "::" && !ts.isName(i-2) && ts.at(i-2) != ">" && ts.at(i-2) != ">>":
			return i - 1
		case link != "::" && link != "." && link != "->":
			return i
		}
		i--
	}
}

// anglesStart is the < that the > at i closes.
func (ts tokens) anglesStart(i int) int {
	for depth := 0; i > 0 && ts.at(i) != ";" && !ts.opens(i); i-- {
		switch text := ts.at(i); {
		case ts.closes(i):
			i = ts.partner(i)
		case text == ">" || text == ">>":
			depth += len(text)
		case text == "<":
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return i + 1
}
