package rewrite

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"
)

// RecordName is that of the static variable that describes each kernel.
const RecordName = "__hiploader_kernel"

const alwaysInline = "__attribute__((always_inline))"

// parameter is one of a kernel's.
type parameter struct {
	span
	name      string
	pack      bool
	reference bool // the host passes an address
}

var functionNames = set("__func__ __FUNCTION__ __PRETTY_FUNCTION__")

// kernel turns a __global__ function into one that runs a block, as
// hiploader/cpu/kernel.h shows.
func (s *source) kernel(f function) {
	params := s.parameters(f)
	var types []string
	var values, captures string
	for _, p := range params {
		dots := ""
		if p.pack {
			dots = "..."
		}
		value := p.name
		if p.reference {
			value, captures = "__builtin_addressof("+p.name+")", captures+", &"+p.name+dots
		}
		types = append(types, "decltype("+value+")"+dots)
		values += ", " + value + dots
	}
	for i, text := range s.in(f.body) {
		if functionNames[text] { // they would name the lambda
			s.replace(i, strconv.Quote(f.name))
		}
	}
	c := s.cut(f, params)
	isCut := c != nil && c.refusal == ""
	if isCut {
		c.apply()
	}
	prologue := fmt.Sprintf("static const auto %s __attribute__((used)) = __hiploader::Signature<void(%s)>::describe(%q%s); ",
		RecordName, strings.Join(types, ", "), s.explain(f, c), s.launchBounds(f))
	if s.HostCode {
		prologue += fmt.Sprintf("if (!__hiploader::in_kernel()) return __hiploader::launch_pending(%s.kernel%s); ", RecordName, values)
	}
	s.replace(s.find(f.head.start, "__global__"), "__attribute__((used))")
	s.after(f.body.start-1, prologue)
	if isCut {
		s.after(f.body.start-1, c.prologue)
		s.assume(s.extentOf(f))
		return
	}
	specifiers := "mutable " + alwaysInline
	if s.Clang {
		specifiers = alwaysInline + " mutable"
	}
	call := "each_thread([=" + captures + "](unsigned long) "
	inside := ""
	if !s.Instrumented {
		inside = s.hoistGuard(f, params)
	}
	if inside != "" {
		call = fmt.Sprintf("each_thread_guarded<%t>([=](uint3 __hiploader_block) { return %s; }, [=%s](unsigned long, bool __hiploader_inside) ",
			s.mayJoinBlocks(f), inside, captures)
	}
	s.after(f.body.start-1, "__hiploader::"+call+specifiers+" -> void {")
	s.markWaits(f, s.statements(f.body))
	s.before(f.body.end, "}); ")
}

// explain says how a kernel runs and why, given the attempt to cut it.
func (s *source) explain(f function, c *cutter) string {
	how, parts := "as one loop over its threads", []span{f.body}
	switch {
	case c != nil && c.refusal != "":
		return "as fibers, because " + c.refusal
	case c != nil:
		how, parts = "as loops over its threads, cut at "+english.Plural(c.barriers, "barrier", ""), nil
		if c.barriers == 0 {
			how = "as loops over its threads, cut where lanes share memory"
		}
		for _, r := range c.regions {
			parts = append(parts, span{r.start, r.end})
		}
	}
	for _, part := range parts {
		if at := s.firstWait(f, part); at >= 0 {
			return how + ", and as fibers once one waits at " + s.at(at) + s.onLine(at)
		}
	}
	return how
}

func (s *source) launchBounds(f function) (arguments string) {
	bounds := s.find(f.head.start, "__launch_bounds__", "{")
	if bounds >= f.head.end || s.at(bounds+1) != "(" {
		return ""
	}
	return ", " + s.join(s.inside(bounds+1), " ")
}

// parameters gives a name to those that have none.
func (s *source) parameters(f function) (params []parameter) {
	if f.params.end == f.params.start+1 && s.at(f.params.start) == "void" {
		return nil
	}
	for n, item := range s.list(f.params) {
		p := parameter{span: span{item.start, min(item.end, s.find(item.start, "="))}}
		for i := p.start; i < p.end; i = s.nextInType(i) {
			p.pack = p.pack || s.at(i) == "..."
			p.reference = p.reference || referenceMarks[s.at(i)] || s.at(i) == "(" && s.at(i+1) == "&"
		}
		if name, ok := s.declaredName(p.span); ok && s.followsType(p.start, name) {
			p.name = s.at(name)
		} else {
			p.name = "__hiploader_unnamed" + strconv.Itoa(n)
			s.before(s.namePlace(p.span), " "+p.name)
		}
		params = append(params, p)
	}
	return params
}

// followsType tells the name in "const T x" from that in "const T".
func (ts tokens) followsType(start, name int) bool {
	if ts.at(name-1) == "::" || ts.at(name-1) == "template" {
		return false
	}
	for i := start; i < name; i = ts.nextInType(i) {
		if ts.isName(i) || builtinTypes[ts.at(i)] || typeOfWords[ts.at(i)] {
			return true
		}
	}
	return false
}

// namePlace is where a parameter's name would stand.
func (ts tokens) namePlace(param span) int {
	for i := param.start; i < param.end; i = ts.nextInType(i) {
		switch {
		case ts.at(i) == "(" && ts.at(i+1) == "*":
			return ts.partner(i)
		case ts.at(i) == "[" && ts.at(i+1) != "[":
			return i
		}
	}
	return param.end
}
