package rewrite

// outline is what the source declares outside functions. It is by name alone: all
// things of one name are taken together, whatever their namespace or class.
type outline struct {
	definitions      []definition // the user's, in order
	signatures       map[string][]signature
	libraryFunctions map[string][]span // the declarations of those that may be left out
	aliases          map[string][]span // the types that a name stands for
	classes          map[string]bool
	libraryClasses   map[string]bool // those that only our own headers define
	enums            map[string]bool
	templates        map[string]bool
	// typeParameters are those of the user's templates.
	typeParameters map[string]bool
	// memberInitialisers are the default ones of the user's classes, each from its = or {.
	memberInitialisers []span
}

// definition is a declaration in a namespace. A class is one, with all its members.
type definition struct {
	span
	names    []string
	class    bool
	template bool
	operator bool // one outside any class
}

// signature is the declaration of a function.
type signature struct {
	head   span // up to its name
	name   string
	params span
	rest   span // a constructor's initialisers, and the body with its braces
	body   span // zero unless it is a definition
	// implicit is set for an operator or a constructor, which a call need not name.
	implicit bool
}

func (f signature) function() function {
	return function{head: span{f.head.start, f.body.start - 1}, name: f.name, params: f.params, body: f.body}
}

func (s *source) readOutline() {
	s.outline = outline{
		signatures: map[string][]signature{}, aliases: map[string][]span{}, libraryFunctions: map[string][]span{},
		classes: map[string]bool{}, libraryClasses: map[string]bool{},
		enums: map[string]bool{}, templates: map[string]bool{}, typeParameters: map[string]bool{},
	}
	s.readNamespace(span{0, len(s.tokens) - 1})
	for i := range s.tokens {
		switch text := s.tokens[i].text; {
		case text == "template" && s.at(i+1) == "<":
			s.noteTemplate(i)
		case (text == "typedef" || text == "using") && !s.tokens[i].system:
			s.noteAlias(i)
		}
	}
}

func (s *source) readNamespace(scope span) {
	for i := scope.start; i < scope.end; {
		d := s.readDeclaration(i, scope.end, "")
		if i = d.end; d.names != nil && s.isUsers(d.span) {
			s.definitions = append(s.definitions, d)
		}
	}
}

// isUsers is true outside system headers, and for what they mark as device code.
func (s *source) isUsers(d span) bool {
	return !s.tokens[d.end-1].system || !s.tokens[d.start].inLibrary() && s.contains(d, qualifiers)
}

// readDeclaration reads one in a namespace, or in the class that is named. A namespace itself has no names.
func (s *source) readDeclaration(start, limit int, class string) (d definition) {
	d.start, d.names = start, []string{}
	key, name, initialised := "", "", false
	i := start
	for ; i < limit && s.at(i) != ";"; i = s.nextInType(i) {
		switch text := s.at(i); {
		case text == "template":
			d.template = true
		case text == "=", text == ",":
			initialised = text == "="
		case initialised:
		case text == "typedef" || text == "using":
			if class == "" && s.tokens[i].system {
				s.noteAlias(i)
			}
		case typeKeys[text] && text != "typename" && key == "":
			key, name = text, ""
		case text == "{" && key == "":
			if _, isNamespace := s.namespaceName(i); isNamespace {
				s.readNamespace(s.inside(i))
				return definition{span: span{start, s.next(i)}}
			}
		case text == "{" && key == "enum":
			s.enums[name] = true
		case text == "{":
			s.libraryClasses[name] = s.tokens[i].inLibrary() && (s.libraryClasses[name] || !s.classes[name])
			s.classes[name], d.class = true, true
			for member := i + 1; member < s.partner(i); {
				inner := s.readDeclaration(member, s.partner(i), name)
				member, d.template = inner.end, d.template || inner.template
				if s.at(member-1) == "}" { // a function
					d.names = append(d.names, inner.names...)
				} else if !inner.class && !s.tokens[member-1].system {
					s.noteMemberInitialiser(inner.span)
				}
			}
			key = ""
		case text == "(" && (s.at(i+1) == "*" || s.at(i+1) == "&"):
			if at, ok := s.declaredName(s.inside(i)); ok {
				d.names = append(d.names, s.at(at))
			}
			i = s.partner(i)
			initialised = true
		case text == "(", text == "operator":
			return s.readFunction(d, i, limit, class)
		case s.isName(i):
			if name == "" {
				name = text
			}
			// Whatever else stands there is a type that the declaration uses.
			if next := s.at(s.nextInType(i + 1)); typeKeys[s.at(i-1)] || name == text && key != "" || endsDeclarator[s.at(i+1)] || next == ";" {
				d.names = append(d.names, text)
			}
		}
	}
	d.end = min(i+1, limit)
	return d
}

func (s *source) noteMemberInitialiser(member span) {
	for i := member.start; i < member.end && !notData[s.at(i)] && (s.at(i) != "(" || s.at(i+1) == "*"); i = s.nextInType(i) {
		if s.at(i) == "=" || s.at(i) == "{" {
			s.memberInitialisers = append(s.memberInitialisers, span{i, member.end - 1})
			return
		}
	}
}

var notData = set("static using enum operator")

var endsDeclarator = set("; , = [ { __attribute__")

// readFunction goes on from the first parenthesis of a declaration, or from the word operator.
func (s *source) readFunction(d definition, i, limit int, class string) definition {
	name, open := i-1, i
	switch {
	case s.at(i) == "operator":
		name, open = i, s.find(s.next(i+1), "(", ";")
	case s.isName(i+1) && s.at(i+2) == ")" && s.at(i+3) == "(": // int (min)(int, int)
		name, open = i+1, i+3
	case s.at(name) == ">" || s.at(name) == ">>":
		name = s.anglesStart(name) - 1
	}
	if s.at(open) != "(" {
		d.end = min(open+1, limit)
		return d
	}
	f := signature{head: span{d.start, name}, name: s.at(name), params: s.inside(open)}
	qualifier := name - 1
	if s.at(qualifier) == "~" {
		qualifier--
	}
	if s.at(qualifier) == "::" {
		class = s.nameBefore(qualifier)
		d.names, d.class = append(d.names, class), s.classes[class]
	}
	f.implicit = f.name == "operator" || f.name == class
	d.operator = f.name == "operator" && !s.classes[class]

	end := s.bodyAfter(open)
	if d.end = min(end+1, limit); s.at(end) == "{" {
		d.end = s.next(end)
		f.rest, f.body = span{s.next(open), d.end}, s.inside(end)
	}
	if s.isName(name) && !s.contains(f.head, kernelWord) { // a kernel cannot be called from another
		d.names = append(d.names, f.name)
	}
	if class == "" && s.isName(name) {
		s.noteLibraryFunction(f, d.span)
	}
	s.signatures[f.name] = append(s.signatures[f.name], f)
	return d
}

var kernelWord = set("__global__")

// bodyAfter is the brace of the function whose parameters open at i, or the end of its declaration.
func (ts tokens) bodyAfter(open int) int {
	brace := ts.find(open, "{", ";")
	for ts.at(brace) == "{" && (ts.at(ts.next(brace)) == "{" || ts.at(ts.next(brace)) == ",") && ts.find(open, ":", "{") < brace {
		brace = ts.find(ts.next(brace), "{", ";") // that was a member's initialiser
	}
	return brace
}

var endsTemplateName = set("( { ; = : , > >> operator")

// noteTemplate may also take the name of a type for a template's, which does no harm: no < follows one.
func (s *source) noteTemplate(keyword int) {
	for i, text := range s.in(span{keyword, s.nextInType(keyword + 1)}) {
		if (text == "class" || text == "typename") && !s.tokens[i].system && s.isName(i+1) && s.at(i+2) != "::" && s.at(i+2) != "<" {
			s.typeParameters[s.at(i+1)] = true
		}
	}
	for i := s.nextInType(keyword + 1); s.at(i) != "" && !endsTemplateName[s.at(i)] && !s.closes(i); i = s.nextInType(i) {
		if s.isName(i) {
			s.templates[s.at(i)] = true
		}
	}
}

func (s *source) noteAlias(keyword int) {
	end := s.find(keyword, ";")
	if s.at(keyword) == "using" {
		if s.at(keyword+2) == "=" {
			s.aliases[s.at(keyword+1)] = append(s.aliases[s.at(keyword+1)], span{keyword + 3, end})
		}
		return
	}
	for _, item := range s.list(span{keyword + 1, end}) {
		if name, ok := s.declaredName(item); ok {
			spelling := span{keyword + 1, item.end}
			if name == item.end-1 {
				spelling.end--
			}
			s.aliases[s.at(name)] = append(s.aliases[s.at(name)], spelling)
		}
	}
}
