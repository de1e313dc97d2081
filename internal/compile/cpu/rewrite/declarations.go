package rewrite

import "slices"

// function is the definition of a __global__ or __device__ function.
type function struct {
	kernel      bool
	inNamespace bool // and not in a class or another function
	head        span // from its first specifier to its body
	name        string
	params      span
	body        span // without the braces
}

// declarations gives the qualifiers their meaning.
func (s *source) declarations() {
	type namespace struct {
		path string
		end  int
	}
	namespaces := []namespace{{"", len(s.tokens)}}
	nestedEnd := 0 // of the outermost brace that is no namespace's
	for i := range s.tokens {
		if i > namespaces[len(namespaces)-1].end {
			namespaces = namespaces[:len(namespaces)-1]
		}
		path, inNamespace := namespaces[len(namespaces)-1].path, i >= nestedEnd
		switch s.at(i) {
		case "{":
			if !inNamespace {
				break
			}
			if name, ok := s.namespaceName(i); ok {
				namespaces = append(namespaces, namespace{path + name, s.partner(i)})
			} else {
				nestedEnd = s.partner(i)
			}
		case "__launch_bounds__":
			s.erase(span{i, s.next(i + 1)})
		case "__attribute__":
			// The compiler would only warn, and give each thread a copy of its own.
			if s.at(i+3) == "shared" {
				s.replace(i, `static_assert(false, "the CPU device needs __shared__ in place of the shared attribute"); __attribute__`)
			}
		case "__shared__":
			s.sharedVariable(i, inNamespace, path)
		case "__global__", "__device__", "__constant__", "__managed__":
			if f, isFunction := s.function(i); !isFunction && inNamespace {
				s.deviceVariable(i)
			} else if n := len(s.functions); f.body.start > 0 && (n == 0 || s.functions[n-1].body.end < f.body.start) {
				f.inNamespace = inNamespace
				s.functions = append(s.functions, f)
			}
		}
	}
}

// addUnmarkedFunctions adds those that device code may call though they have no qualifier.
func (s *source) addUnmarkedFunctions() {
	marked := map[span]bool{}
	for _, f := range s.functions {
		marked[f.body] = true
	}
	for _, signatures := range s.signatures {
		for _, f := range signatures {
			if f.body.start > 0 && !marked[f.body] && !s.HostCode && s.mayRunOnDevice(f) {
				s.functions = append(s.functions, f.function())
			}
		}
	}
	slices.SortFunc(s.functions, func(a, b function) int { return a.body.start - b.body.start })
	s.functions = slices.DeleteFunc(s.functions, func(f function) bool { return !f.kernel && s.tokens[f.body.start].inLibrary() })
}

// namespaceName reports whether the brace at open is that of a namespace or of extern "C".
func (s *source) namespaceName(open int) (name string, ok bool) {
	if s.at(open-2) == "extern" {
		return "", true
	}
	for i := s.declarationStart(open); i < open; i = s.nextInType(i) {
		if ok && s.isName(i) {
			name += s.at(i) + "::"
		}
		ok = ok || s.at(i) == "namespace"
	}
	return name, ok
}

// function reads the declaration that has a qualifier at i. Its body is zero
// unless it is a definition.
func (s *source) function(qualifier int) (f function, ok bool) {
	f.kernel = s.at(qualifier) == "__global__"
	open := qualifier
	for ; s.at(open) != "("; open = s.nextInType(open) {
		switch text := s.at(open); {
		case text == "operator":
			if f.name = text; s.at(open+1) == "(" {
				f.name = "operator()"
			}
			open = s.find(s.next(open+1), "(") - 1
			if s.closes(open) {
				open = s.partner(open)
			}
		case text == "", text == ";", text == "=", text == "{", text == ",", s.closes(open):
			return f, false
		case s.isName(open):
			f.name = text
		}
	}
	if first := s.at(open + 1); first == "*" || first == "-" || s.tokens[open+1].kind == literal {
		return f, false // a pointer to a function, or a variable with its initialiser
	}
	if brace := s.bodyAfter(open); s.at(brace) == "{" {
		f.head, f.params, f.body = span{s.declarationStart(qualifier), brace}, s.inside(open), s.inside(brace)
	}
	return f, true
}

// variables finds the declaration that has a qualifier at i, and the names that it declares.
func (s *source) variables(qualifier int) (declaration span, names []int) {
	declaration = span{s.declarationStart(qualifier), s.find(qualifier, ";")}
	for _, item := range s.list(span{qualifier, declaration.end}) {
		if name, ok := s.declaredName(item); ok {
			names = append(names, name)
		}
	}
	return declaration, names
}

// declaredName is the last name before a declarator's initialiser. For a
// parameter that has none of its own, that is the name of its type.
func (ts tokens) declaredName(declarator span) (name int, ok bool) {
	for i := declarator.start; i < declarator.end && ts.at(i) != "="; i = ts.nextInType(i) {
		if ts.isName(i) {
			name, ok = i, true
		} else if ts.at(i) == "(" && (ts.at(i+1) == "*" || ts.at(i+1) == "&") {
			return ts.declaredName(ts.inside(i))
		}
	}
	return name, ok
}

var (
	externWord = set("extern")
	sharedWord = set("__shared__")
)

// deviceVariable keeps a variable in the object, since the host may look for it.
func (s *source) deviceVariable(qualifier int) {
	declaration, names := s.variables(qualifier)
	specifiers := span{declaration.start, s.find(qualifier, "=", ";")}
	if s.contains(specifiers, sharedWord) {
		return
	}
	for _, name := range names {
		s.result.Variables[s.at(name)] = true
	}
	onlyDeclared := s.contains(specifiers, externWord) && specifiers == declaration
	if !onlyDeclared && !s.tokens[qualifier].system {
		s.replace(qualifier, "__attribute__((used))")
	}
}

// DynamicSharedTag is in the lowered name of each reference to dynamic shared memory.
const DynamicSharedTag = "hiploader_dynamic"

// sharedVariable gives each worker its own: a worker runs one block at a time.
func (s *source) sharedVariable(qualifier int, inNamespace bool, path string) {
	if s.replace(qualifier, "thread_local"); s.Instrumented { // the optimiser must leave it whole
		s.replace(qualifier, "thread_local __attribute__((used))")
	}
	declaration, names := s.variables(qualifier)
	for _, name := range names {
		s.sharedNames[s.at(name)] = append(s.sharedNames[s.at(name)], name)
		if inNamespace {
			s.sharedEverywhere[s.at(name)] = true
		}
	}
	if len(names) == 0 || !s.contains(declaration, externWord) || s.at(names[0]+1) != "[" {
		return
	}
	if inNamespace {
		qualified := path + s.at(names[0])
		if s.dynamic[qualified] {
			s.erase(declaration)
			return
		}
		s.dynamic[qualified] = true
	}
	for i := declaration.start; i < declaration.end; i = s.nextInType(i) {
		if s.at(i) == "extern" {
			s.replace(i, "static")
		} else if annotations[s.at(i)] {
			s.erase(span{i, s.nextInType(i)})
		}
	}
	for _, name := range names {
		s.replace(name, "(&"+s.at(name)+")")
		s.before(s.find(name, ",", ";"), ` __attribute__((unused, abi_tag("`+DynamicSharedTag+`"))) = __hiploader::DynamicShared()`)
	}
}
