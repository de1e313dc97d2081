package rtc

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/option"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

// optionRule replaces an option with any number of others.
type optionRule struct {
	pattern      lazy.Pattern
	replacements []string
}

func rule(expression string, replacements ...string) optionRule {
	return optionRule{lazy.Regexp(`(?s)^(?:` + expression + `)$`), replacements}
}

var needsLinking = lazy.Regexp(`^(?:-fgpu-rdc|-rdc=true|-dc|--device-c|-dlto|--dlink-time-opt|--optix-ir)$`)

// translate turns either vendor's options into the dialect's, and finds the
// architecture. One that is named for the other vendor is passed over, so that
// a list of options can serve both.
func (d *dialect) translate(target driver.Target, words []string) (arch string, options []string, err error) {
	given, err := option.Split(words)
	if err != nil {
		return "", nil, err
	}
	arch, options = target.Arch, slices.Clone(d.defaults)
	for _, o := range given {
		switch word := oneWord(o); {
		case needsLinking().MatchString(word):
			return "", nil, option.Errorf("%s gives code that has to be linked before it can be loaded", word)
		case o.Name != option.Arch:
			options = append(options, d.rewrite(word)...)
		case option.VendorOf(o.Value) == target.Backend:
			arch = o.Value
		case option.VendorOf(o.Value) == "" && o.Value != "native":
			return "", nil, option.Errorf("%q is not a target such as sm_90 or gfx942", o.Value)
		}
	}
	if option.VendorOf(arch) != target.Backend {
		return "", nil, option.Errorf("%q is not a target of %s", arch, d.name)
	}
	return arch, append(options, d.archOption+arch), nil
}

// oneWord joins an option and its value as both libraries expect.
func oneWord(o option.Option) string {
	if o.Value == "" || len(o.Name) == len("-D") || strings.HasPrefix(o.Name, "-i") {
		return o.Name + o.Value
	}
	return o.Name + "=" + o.Value
}

func (d *dialect) rewrite(word string) []string {
	for _, r := range d.rules {
		if r.pattern().MatchString(word) {
			var options []string
			for _, replacement := range r.replacements {
				options = append(options, r.pattern().ReplaceAllString(word, replacement))
			}
			return options
		}
	}
	return []string{word}
}

// configuresHeaders matches the options for macros that the vendors' headers and the prelude test.
var configuresHeaders = lazy.Regexp(`^-[DU](?:_|HIP_|CUDA_|CCCL_|NDEBUG\b)`)

var oneLine = strings.NewReplacer("\n", " ", "\r", " ")

// asDirectives turns -D, -U and -include into source that follows the prelude.
// As options they would come before it, where -DT=float breaks its templates.
func asDirectives(options []string) (directives string, others []string) {
	var text strings.Builder
	for _, word := range options {
		value := oneLine.Replace(word[min(2, len(word)):])
		switch {
		case configuresHeaders().MatchString(word):
			others = append(others, word)
		case strings.HasPrefix(word, "-D"):
			name, body, hasBody := strings.Cut(value, "=")
			if !hasBody {
				body = "1"
			}
			plain, _, _ := strings.Cut(name, "(")
			fmt.Fprintf(&text, "#undef %s\n#define %s %s\n\n", plain, name, body)
		case strings.HasPrefix(word, "-U"):
			fmt.Fprintf(&text, "#undef %s\n\n", value)
		case strings.HasPrefix(word, "-include"):
			file := option.Included(oneLine.Replace(strings.TrimPrefix(word, "-include")))
			fmt.Fprintf(&text, "#include \"%s\"\n", file)
		default:
			others = append(others, word)
		}
	}
	return text.String(), others
}

// redefinitions defines the directives' macros once more, after the source. So NVRTC warns of those that have got another value, though
// the prelude silences that warning for the toolkit's headers. It leaves alone those in the name expressions, which are compiled later still.
func redefinitions(directives string, expressions []string) string {
	text, later := "#pragma nv_diag_default 47\n", strings.FieldsFunc(strings.Join(expressions, " "), func(r rune) bool {
		return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	})
	for line := range strings.Lines(directives) {
		if macro, found := strings.CutPrefix(line, "#define "); found && !slices.Contains(later, macro[:strings.IndexAny(macro, " (")]) {
			text += line + "\n"
		}
	}
	return text
}
