package finding

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

// maxSources bounds the files that one kernel's records can make this process keep.
const maxSources = 8

// source is a file that a record names. No code object holds the names of parameters or the types of
// shared arrays, so they are read here, where the declaration is plain. They serve only to word a message.
type source struct {
	lines []string
	code  string // without comments, and with its line ends

	names      []string // of the kernel's parameters
	namesKnown bool
}

var comment = lazy.Regexp(`(?s)//[^\n]*|/\*.*?\*/|"(?:[^"\\\n]|\\.)*"`)

func (k *Kernel) source(file string) *source {
	if s := k.sources[file]; s != nil {
		return s
	}
	if k.ReadSource == nil || file == "" || len(k.sources) >= maxSources {
		return &source{}
	}
	text := strings.TrimPrefix(k.ReadSource(file), "\uFEFF")
	s := &source{lines: strings.Split(text, "\n")}
	s.code = comment().ReplaceAllStringFunc(text, func(c string) string { return " " + strings.Repeat("\n", strings.Count(c, "\n")) })
	if k.sources == nil {
		k.sources = map[string]*source{}
	}
	k.sources[file] = s
	return s
}

func (s *source) line(number int) string {
	if number < 1 || number > len(s.lines) {
		return ""
	}
	return s.lines[number-1]
}

var (
	identifier = lazy.Regexp(`^[A-Za-z_]\w*$`)
	// declarator matches the end of a pointer parameter that has a name.
	declarator = lazy.Regexp(`\*(?:\s|const\b|volatile\b|__restrict__\b|__restrict\b)*(\w*)\s*(?:=[^=]*)?$|\w\s+(\w+)\s*\[[^\]]*\]\s*$`)
)

// paramNames returns the name of each pointer parameter, or nil unless every definition that could be the kernel's agrees.
func (s *source) paramNames(k codeobject.Kernel) []string {
	if s.namesKnown {
		return s.names
	}
	s.namesKnown = true
	name, _, _ := strings.Cut(k.Label, "<")
	if name = name[strings.LastIndex(name, ":")+1:]; !identifier().MatchString(name) {
		return nil
	}
	for _, at := range regexp.MustCompile(`__global__[^;{}]*?\b`+name+`\s*\(`).FindAllStringIndex(s.code, -1) {
		params, rest := splitParams(s.code[at[1]:])
		if len(params) != len(k.Params) || !strings.HasPrefix(strings.TrimSpace(rest), "{") {
			continue
		}
		names := make([]string, len(params))
		for i, param := range params {
			if match := declarator().FindStringSubmatch(param); match != nil {
				names[i] = oneLine(match[1] + match[2])
			}
		}
		if s.names != nil && !slices.Equal(names, s.names) {
			s.names = nil
			break
		}
		s.names = names
	}
	return s.names
}

// splitParams takes the text after a list's opening parenthesis.
func splitParams(text string) (params []string, rest string) {
	depth, start := 0, 0
	for i, c := range text {
		switch {
		case depth == 0 && (c == ',' || c == ')'):
			if params, start = append(params, text[start:i]), i+1; c == ')' {
				return params, text[start:]
			}
		case strings.ContainsRune("(<[{", c):
			depth++
		case strings.ContainsRune(")>]}", c):
			depth--
		}
	}
	return nil, ""
}

var scalarBytes = map[string]int64{
	"bool": 1, "char": 1, "short": 2, "half": 2, "__half": 2, "int": 4, "unsigned": 4, "float": 4, "long": 8, "long long": 8, "double": 8, "size_t": 8,
	"int8_t": 1, "uint8_t": 1, "int16_t": 2, "uint16_t": 2, "int32_t": 4, "uint32_t": 4, "int64_t": 8, "uint64_t": 8,
	"float2": 8, "float4": 16, "int2": 8, "int4": 16, "double2": 16,
}

// declaredArray returns the type of the array of that name which is declared last before a line, and whether it has one dimension.
func (s *source) declaredArray(name string, line int) (_ element, flat bool) {
	if !identifier().MatchString(name) {
		return element{}, false
	}
	lines := strings.SplitAfter(s.code, "\n")
	declaration := regexp.MustCompile(`__(?:shared|device|constant)__\s+(?:(?:volatile|const|static)\s+)*([\w ]+?)\s+(?:\w+(?:\[[^\]]*\])*\s*,\s*)*` + name + `\s*((?:\[[^\]]*\]\s*)+)`)
	all := declaration.FindAllStringSubmatch(strings.Join(lines[:min(max(line, 0), len(lines))], ""), -1)
	if len(all) == 0 {
		return element{}, false
	}
	spelling, extents := all[len(all)-1][1], all[len(all)-1][2]
	return element{scalarBytes[strings.TrimPrefix(spelling, "unsigned ")], spelling}, strings.Count(extents, "[") == 1
}
