package argument

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/hiploader/hiploader/internal/array"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

// value is exactly one of a number, raw bytes, a file and the reference's result.
type value struct {
	number    *array.Literal
	raw       []byte
	path      string
	reference bool
}

// Arg is an argument of a kernel or a function.
type Arg struct {
	text string
	value
	null bool

	// A new buffer has a type, and no value.
	elem   array.Type
	shape  array.Shape
	fill   string // "iota", "random", "normal" or a number; empty for poison
	stream int    // tells its random numbers from those of other arguments

	save    string
	want    *value
	partial bool
	host    bool // in ordinary memory, for a function
	keep    bool // it is a reference's, and a candidate is compared with it
	// keepPartial says that such a candidate is partial, so this buffer may hold poison too.
	keepPartial bool
}

func (a *Arg) isNew() bool    { return a.elem != array.Type{} }
func (a *Arg) isBuffer() bool { return a.isNew() || a.path != "" }
func (a *Arg) poisoned() bool { return a.isNew() && a.fill == "" }
func (a *Arg) random() bool   { return a.fill == "random" || a.fill == "normal" }

// Parse reads arguments, in which paths are relative to dir.
func Parse(texts []string, dir string) ([]Arg, error) {
	args, err := parseAll(texts, dir, parseArg)
	for i := range args {
		args[i].stream = i
	}
	return args, err
}

// ParseSettings reads texts of the form GLOBAL=VALUE, in which paths are relative to dir.
func ParseSettings(texts []string, dir string) ([]Setting, error) {
	return parseAll(texts, dir, parseSetting)
}

func parseAll[T any](texts []string, dir string, parse func(text, dir string) (T, error)) (parsed []T, err error) {
	parsed = make([]T, len(texts))
	for i := 0; i < len(texts) && err == nil; i++ {
		parsed[i], err = parse(texts[i], dir)
	}
	return parsed, err
}

func parseArg(text, dir string) (Arg, error) {
	a := Arg{text: text}
	fields := splitFields(text)
	err := a.parseBase(fields[0], dir)
	seen := map[string]bool{}
	for _, field := range fields[1:] {
		key, setting, _ := strings.Cut(field, "=")
		switch {
		case err != nil:
		case !a.isBuffer():
			err = fmt.Errorf("only a buffer can be followed by %q; give each argument on its own", ","+field)
		case seen[key]:
			err = fmt.Errorf("%s is given twice", key)
		case field == "partial":
			a.partial = true
		case field == "host":
			a.host = true
		default:
			err = a.parseOption(key, setting, dir)
		}
		seen[key] = true
	}
	if err != nil {
		return Arg{}, fmt.Errorf("argument %q: %w", text, err)
	}
	return a, nil
}

var (
	startsField     = lazy.Regexp(`^\s*((fill|save|want)=|(partial|host)\s*$)`)
	looksLikeOption = lazy.Regexp(`^\s*\w+=[^/]*$`)
	newBuffer       = lazy.Regexp(`^(\w+):(.*)$`)
)

// splitFields splits at commas, except those within a file's name.
func splitFields(text string) []string {
	var fields []string
	pieces := strings.Split(text, ",")
	for len(pieces) > 0 {
		count := 1
		if first := strings.TrimSpace(pieces[0]); len(fields) == 0 && !newBuffer().MatchString(first) || strings.HasPrefix(first, "save=") || strings.HasPrefix(first, "want=") {
			count = piecesOfName(pieces)
		}
		fields = append(fields, strings.TrimSpace(strings.Join(pieces[:count], ",")))
		pieces = pieces[count:]
	}
	return fields
}

func piecesOfName(pieces []string) int {
	for i, piece := range pieces {
		// A misspelt option that became part of an input's name is found when the file is opened.
		// In an output's name it would go unseen, unless the name is of the form "a=1,b=2" from its start.
		misspelt := looksLikeOption().MatchString(piece) && strings.HasPrefix(strings.TrimSpace(pieces[0]), "save=") && strings.Count(pieces[0], "=") == 1
		if i > 0 && (startsField().MatchString(piece) || misspelt) {
			break
		}
		if isNpy(strings.TrimSpace(piece)) {
			return i + 1
		}
	}
	return 1
}

func isNpy(path string) bool { return strings.HasSuffix(strings.ToLower(path), ".npy") }

func (a *Arg) parseBase(text, dir string) (err error) {
	if a.null = text == "null"; a.null {
		return nil
	}
	if match := newBuffer().FindStringSubmatch(text); match != nil && match[1] != "hex" && !isArray(text) {
		if a.elem, err = array.ParseType(match[1]); err == nil {
			a.shape, err = array.ParseShape(strings.Split(match[2], "x"))
		}
		return err
	}
	if a.value, err = parseValue(text, dir); errors.Is(err, array.ErrNotANumber) {
		return errors.New("expected a number (7, -2.5, 7u64), true, false, null, hex:BYTES, a .npy file or a new buffer (f32:1024)")
	}
	return err
}

func (a *Arg) parseOption(key, setting, dir string) error {
	switch key {
	case "fill":
		if !a.isNew() {
			return errors.New("fill is for a new buffer, and this one holds the file's array")
		}
		a.fill = setting
		_, err := a.contents(0)
		if setting == "" || errors.Is(err, array.ErrNotANumber) {
			return fmt.Errorf("fill is %q, but must be a number, iota, random or normal", setting)
		}
		return err
	case "save":
		if a.save = Resolve(dir, setting); !isArray(setting) {
			return fmt.Errorf("save is %q, but must name a .npy file", setting)
		}
		return nil
	case "want":
		if setting == "ref" {
			a.want = &value{reference: true}
			return nil
		}
		want, err := parseValue(setting, dir)
		if a.want = &want; want.raw != nil || errors.Is(err, array.ErrNotANumber) {
			return fmt.Errorf("want is %q, but must be a number, a .npy file or ref", setting)
		}
		return err
	}
	return fmt.Errorf("after a buffer come fill=, save=, want=, partial and host (with no value), not %q", key)
}

// contents is what a new buffer holds at first.
func (a *Arg) contents(seed uint64) (array.Array, error) {
	switch a.fill {
	case "":
		return array.Poison(a.elem, a.shape), nil
	case "iota":
		return array.Iota(a.elem, a.shape), nil
	case "random":
		return array.Random(a.elem, a.shape, seed, a.stream), nil
	case "normal":
		if a.elem.Exact() {
			return array.Array{}, fmt.Errorf("fill=normal is for floats, not %v; use fill=random", a.elem)
		}
		return array.Normal(a.elem, a.shape, seed, a.stream), nil
	}
	number, err := array.ParseLiteral(a.fill)
	if err != nil {
		return array.Array{}, err
	}
	scalar, err := number.As(a.elem)
	return array.Filled(scalar, a.shape), err
}

func parseValue(text, dir string) (value, error) {
	if isArray(text) {
		return value{path: Resolve(dir, text)}, nil
	}
	if digits, ok := strings.CutPrefix(text, "hex:"); ok {
		raw, err := hex.DecodeString(digits)
		if err != nil || len(raw) == 0 {
			return value{}, errors.New("hex: needs two hexadecimal digits for each byte")
		}
		return value{raw: raw}, nil
	}
	number, err := array.ParseLiteral(text)
	return value{number: &number}, err
}

// Setting is the value of a __device__ or __constant__ variable.
type Setting struct {
	global string
	value
}

func parseSetting(text, dir string) (Setting, error) {
	global, setting, found := strings.Cut(text, "=")
	global = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(global), "&"))
	v, err := parseValue(strings.TrimSpace(setting), dir)
	if !found || global == "" || errors.Is(err, array.ErrNotANumber) {
		err = errors.New("expected GLOBAL=VALUE, where VALUE is a number, hex:BYTES or a .npy file")
	}
	if err != nil {
		return Setting{}, fmt.Errorf("set %q: %w", text, err)
	}
	return Setting{global, v}, nil
}
