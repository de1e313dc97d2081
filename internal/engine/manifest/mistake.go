package manifest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// place is a key in the nth table of a name. Without a key it is the table.
type place struct {
	table string // empty at the top level
	index int
	key   string
}

func (p place) of(key string) place {
	p.key = key
	return p
}

type mistake struct {
	place place
	error
}

func (p place) errorf(format string, args ...any) error {
	return &mistake{p, fmt.Errorf(format, args...)}
}

// lineOf finds a place in a well-formed document, or else the nearest that holds it.
func lineOf(text string, target place) int {
	offsets := map[place]uint32{}
	note := func(at place, offset uint32) {
		if _, seen := offsets[at]; !seen {
			offsets[at] = offset
		}
	}
	var parser unstable.Parser
	var current place
	counts := map[string]int{}
	for parser.Reset([]byte(text)); parser.NextExpression(); {
		expression := parser.Expression()
		parts := expression.Key()
		parts.Next()
		name, offset := string(parts.Node().Data), parts.Node().Raw.Offset
		switch {
		case expression.Kind == unstable.KeyValue:
			note(current.of(name), offset)
		case parts.Next(): // [check.set]
			note(current.of(string(parts.Node().Data)), offset)
			note(place{key: name}, offset)
		default:
			current = place{table: name, index: counts[name]}
			counts[name]++
			note(current, offset)
			note(place{key: name}, offset)
		}
	}
	for _, at := range []place{target, target.of(""), {key: target.table}} {
		if offset, ok := offsets[at]; ok {
			return 1 + strings.Count(text[:offset], "\n")
		}
	}
	return 1
}

func syntaxError(path, text string, err error) error {
	message := strings.TrimPrefix(err.Error(), "toml: ")
	decoding, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return fmt.Errorf("%s: %s", path, message)
	}
	row, _ := decoding.Position()
	lines := strings.Split(text, "\n")
	line := lines[min(max(row, 1), len(lines))-1]
	_, value, _ := strings.Cut(line, "=")
	switch {
	case strings.ContainsAny(line, "“”‘’"):
		message += `; use straight quotes (")`
	case strings.ContainsRune(line, '\u00a0'):
		message = "the line holds a no-break space; type a plain one"
	case strings.Contains(message, "already"):
		message += "; a key stands once in a table, and each check starts with [[check]]"
	case strings.Contains(line, `\`):
		message += "; separate folders with /, and put other backslashes in 'single quotes'"
	case strings.Count(line, `"`)%2 == 1:
		message += "; close the quotes"
	case strings.Contains(value, ",") && !strings.ContainsAny(value, "[{"):
		message += "; a list needs brackets, as in [256, 1, 1]"
	case strings.TrimSpace(value) != "" && !strings.ContainsAny(value, `"'`):
		message += `; text needs quotes, as in "saxpy.hip" or "5s"`
	}
	return fmt.Errorf("%s:%d: %s", path, row, message)
}

// unknown suggests the nearest known word, or lists them all.
func unknown(what, word string, known []string) error {
	distance := func(to string) int {
		return levenshtein.ComputeDistance(strings.ToLower(fmt.Sprintf("%.40s", word)), to)
	}
	nearest := slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
	if distance(nearest) <= min(2, len(word)/2) {
		return fmt.Errorf("unknown %s %q; did you mean %q?", what, word, nearest)
	}
	return fmt.Errorf("unknown %s %q; use one of %s", what, word, strings.Join(known, ", "))
}
