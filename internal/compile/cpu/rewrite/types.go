package rewrite

import "slices"

// typeKind is what the spelling of a type shows. Later kinds promise less.
type typeKind uint8

const (
	scalarType  typeKind = iota // a number or a pointer
	unknownType                 // auto, or a parameter of a template
	objectType                  // a class or an array
	anyType                     // it may be a reference
)

var plainSpecifiers = union(typeQualifiers, qualifiers, set("static constexpr inline __inline__ explicit friend __extension__ typename"))

// kindOf takes a type with or without the punctuation of a declarator, but without its name.
func (s *source) kindOf(parts ...span) typeKind { return s.kindWithin(0, parts...) }

func (s *source) kindWithin(aliases int, parts ...span) (kind typeKind) {
	const mostAliases = 8 // one may stand for another of its own name
	for _, part := range parts {
		for i := part.start; i < part.end; i = s.nextInType(i) {
			switch text := s.at(i); {
			case referenceMarks[text], text == "(", aliases > mostAliases:
				return anyType
			case text == "*":
				kind = scalarType
			case text == "auto":
				kind = max(kind, unknownType)
			case text == "[", text == "{", typeKeys[text] && text != "typename":
				kind = max(kind, objectType)
			case builtinTypes[text], plainSpecifiers[text], annotations[text], text == "::", text == "<":
			case !s.isName(i):
				kind = anyType
			case s.at(i+1) != "::" && (s.at(i+1) != "<" || s.at(s.nextInType(i+1)) != "::"):
				kind = max(kind, s.kindOfName(aliases, i))
			}
		}
	}
	return kind
}

func (s *source) kindOfName(aliases, i int) (kind typeKind) {
	name := s.at(i)
	switch {
	case s.at(i-1) == "::" && (s.at(i-2) == ">" || s.at(i-2) == ">>" || s.at(i-3) == "typename"):
		return anyType // it depends on a template's arguments
	case typeKeys[s.at(i-1)] && s.at(i-1) != "typename":
		return objectType
	case s.at(i+1) == "<" && s.aliases[name] != nil:
		return anyType
	case s.classes[name]:
		kind = objectType
	case s.aliases[name] == nil, s.typeParameters[name]:
		kind = unknownType
	}
	for _, spelling := range s.aliases[name] {
		kind = max(kind, s.kindWithin(aliases+1, spelling))
	}
	return kind
}

// kindOfDeclarator is that of the variable that d declares.
func (s *source) kindOfDeclarator(specifiers span, d declarator) typeKind {
	return s.kindOf(specifiers, span{d.start, d.name}, span{d.name + 1, d.initialiser.start})
}

// splitParameter finds a parameter's type, and its name if it has one.
func (s *source) splitParameter(item span) (kind typeKind, name string) {
	item.end = min(item.end, s.find(item.start, "="))
	at, ok := s.declaredName(item)
	switch {
	case !ok || !s.followsType(item.start, at):
		return s.kindOf(item), ""
	case s.at(at+1) == "[": // an array parameter is a pointer
		return scalarType, s.at(at)
	}
	return s.kindOf(span{item.start, at}, span{at + 1, item.end}), s.at(at)
}

// isKnownType reports whether parentheses hold nothing but a type, as those of a cast do.
func (s *source) isKnownType(inside span) bool {
	typed := false
	for i := inside.start; i < inside.end; i = s.nextInType(i) {
		switch text := s.at(i); {
		case text == "*" || referenceMarks[text]:
			// No expression ends in one of these.
			if rest := (span{i, inside.end}); i > inside.start && s.all(rest, func(text string) bool {
				return text == "*" || referenceMarks[text] || typeQualifiers[text]
			}) {
				return true
			}
			return false
		case builtinTypes[text]:
			typed = true
		case s.isName(i) && s.at(i+1) != "::":
			if typed = s.isTypeName(i); !typed {
				return false
			}
		case !s.isName(i) && !typeQualifiers[text] && !typeKeys[text] && text != "::" && (text != "<" || s.nextInType(i) == i+1):
			return false
		}
	}
	return typed
}

// isTypeName is wrong for a variable that has the name of a type.
func (s *source) isTypeName(i int) bool {
	name := s.at(i)
	return s.aliases[name] != nil || s.classes[name] || s.enums[name] || s.typeParameters[name]
}

// namesEnum reports whether s uses an enumeration, for which operators can be defined as for a class.
func (s *source) namesEnum(tokens span) bool {
	return !s.all(tokens, func(name string) bool {
		return !s.enums[name] && !slices.ContainsFunc(s.aliases[name], func(spelling span) bool { return s.at(spelling.start) == "enum" })
	})
}
