package falloff

import (
	"slices"
	"strings"

	"github.com/hiploader/hiploader/internal/text/lazy"
)

// valueType matches the last token of a type that cannot be a name for void.
var valueType = lazy.Regexp(`^(\*|int|long|short|char|unsigned|bool|_Bool|float|double|s?size_t|u?int\d+_t|(hip|cuda)Error_t)$`)

// mention is a place where a function's name stands.
type mention struct {
	at            int // among the tokens
	inParentheses bool
}

func mentionsOf(ends []functionEnd, tokens []string) map[string][]mention {
	mentions, nesting := map[string][]mention{}, 0
	for _, end := range ends {
		mentions[end.name] = nil
	}
	for i, token := range tokens {
		if token == "(" {
			nesting++
		} else if token == ")" {
			nesting--
		} else if earlier, wanted := mentions[token]; wanted {
			mentions[token] = append(earlier, mention{i, nesting > 0})
		}
	}
	return mentions
}

// alwaysUsed reports whether the tokens call a function, and use its result each time.
// C lets a function fall off its end otherwise. Any mention that is not understood counts as no use.
func alwaysUsed(tokens []string, function function, mentions []mention) (used bool) {
	for _, mention := range mentions {
		switch i := mention.at; {
		case i == 0 || i+1 == len(tokens) || tokens[i+1] != "(":
			return false
		case !mention.inParentheses && tokens[i-1] == function.result && (isWord(function.result[0]) || function.result == "*"): // a declaration, or a use by *
		case usesValue(tokens, i, closing(tokens, i+1), valueType().MatchString(function.result)):
			used = true
		default:
			return false
		}
	}
	return used
}

// allTokens leaves out directives.
func allTokens(text string) (all []string) {
	tokens := scanner{source: text}
	for token := tokens.next(); token != ""; token = tokens.next() {
		if token[0] != '#' {
			all = append(all, token)
		}
	}
	return all
}

// closing finds the parenthesis that matches an opening one.
func closing(tokens []string, at int) int {
	for depth := 0; at < len(tokens); at++ {
		if tokens[at] == "(" {
			depth++
		} else if tokens[at] == ")" {
			if depth--; depth == 0 {
				break
			}
		}
	}
	return at
}

// usesValue reports whether the expression from first to last is an operand, a condition or a result.
func usesValue(tokens []string, first, last int, isNotVoid bool) bool {
	for ; first >= 2 && last+1 < len(tokens); first, last = first-1, last+1 {
		switch before, after := tokens[first-1], tokens[last+1]; {
		case before == "=" || before == "!" || strings.ContainsAny(after[:1], "=!<>?+-*/%&|^"):
			return true
		case before == "return":
			return after == ";" && isNotVoid
		case before != "(" || after != ")":
			return false
		case slices.Contains([]string{"if", "while", "switch"}, tokens[first-2]):
			return true
		}
	}
	return false
}
