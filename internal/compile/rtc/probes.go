package rtc

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/scanner"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/run"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

// probes make the compiler tell the types of kernels' parameters. No code object
// records those of an extern "C" kernel, and a template's name leaves T::type
// unresolved. Each probe is a variable template whose argument is a kernel's
// type: see hiploader/probes.h.
type probes struct {
	kernels    []string // names that may be those of extern "C" kernels
	namespaces []string // in which they may be declared
	templates  []string // name expressions
}

func (p probes) count() int { return len(p.kernels) + len(p.templates) }

var (
	externC    = lazy.Regexp(`extern\s*"C"`)
	kernelName = lazy.Regexp(`\b__global__\s+(?:(?:void|static|inline)\s+|__launch_bounds__\s*\([^;{]*?\)\s*)*([A-Za-z_]\w*)\s*\(`)
	identifier = lazy.Regexp(`^[A-Za-z_]\w*$`)
)

func texts(program driver.Program) []string {
	return append(slices.Sorted(maps.Values(program.Headers)), program.Source)
}

// guessProbes scans the text as it stands. A wrong guess costs only time.
func guessProbes(program driver.Program) probes {
	var p probes
	if text := strings.Join(texts(program), "\n"); externC().MatchString(text) {
		for _, match := range kernelName().FindAllStringSubmatch(text, -1) {
			if !strings.HasPrefix(match[1], "__") {
				p.kernels = append(p.kernels, match[1])
			}
		}
		slices.Sort(p.kernels)
		p.kernels = slices.Compact(p.kernels)
	}
	for _, expression := range program.Names {
		if strings.Contains(expression, "<") {
			p.templates = append(p.templates, expression)
		}
	}
	return p
}

// untypedKernels lists the extern "C" kernels that have parameters, and says
// whether any of them lacks their types.
func untypedKernels(file *codeobject.File) (missed bool, all []string) {
	for _, kernel := range file.Objects[0].Kernels {
		if len(kernel.Params) > 0 && kernel.Label == kernel.Name && identifier().MatchString(kernel.Name) {
			all = append(all, kernel.Name)
			missed = missed || kernel.Params[0].Spelling == ""
		}
	}
	return missed, all
}

// namespacesOf lists the namespaces that a program opens, by their full names.
func namespacesOf(program driver.Program) []string {
	var found []string
	for _, text := range texts(program) {
		var s scanner.Scanner
		s.Init(strings.NewReader(text))
		s.Error = func(*scanner.Scanner, string) {} // it is not Go
		var open []string                           // what each open brace adds to the name
		name := ""
		for token := s.Scan(); token != scanner.EOF; token = s.Scan() {
			switch {
			case s.TokenText() == "namespace":
				name = "::"
			case name != "" && (token == scanner.Ident || token == ':'):
				name += s.TokenText()
			case token == '{':
				name = strings.TrimSuffix(name, "::")
				if open = append(open, name); name != "" {
					found = append(found, strings.Join(open, ""))
				}
				name = ""
			case token == '}' && len(open) > 0:
				open = open[:len(open)-1]
			default:
				name = ""
			}
		}
	}
	return found
}

// write adds the probes to a source, and returns their name expressions.
func (p probes) write(source *strings.Builder) (expressions []string) {
	if p.count() == 0 {
		return nil
	}
	source.WriteString(run.Named(probesFile, "#include <"+probesHeader+">"))
	for _, kernel := range p.kernels {
		fmt.Fprintf(source, "#undef %[1]s\n__HIPLOADER_DECOY(%[1]s)\n", kernel)
	}
	for _, namespace := range p.namespaces {
		fmt.Fprintf(source, "__HIPLOADER_SEARCH(%s)\n", namespace)
	}
	probe := func(macro, name string) {
		n := len(expressions)
		fmt.Fprintf(source, "%s(%d, %s)\n", macro, n, name)
		expressions = append(expressions, fmt.Sprintf("&__hiploader_signature<__hiploader_type_%d>", n))
	}
	for _, kernel := range p.kernels {
		probe("__HIPLOADER_PROBE_KERNEL", kernel)
	}
	for _, expression := range p.templates {
		probe("__HIPLOADER_PROBE_TEMPLATE", nameOf(expression))
	}
	return expressions
}

// signatures pairs kernels with their probes' lowered names.
func (p probes) signatures(lowered []string, names map[string]string) map[string]string {
	kernels := slices.Clone(p.kernels)
	for _, expression := range p.templates {
		kernels = append(kernels, names[expression])
	}
	signatures := map[string]string{}
	for i, kernel := range kernels {
		if _, ok := codeobject.ArgumentSignature(lowered[i]); ok {
			signatures[kernel] = lowered[i]
		}
	}
	return signatures
}
