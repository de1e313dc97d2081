package rtc

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/hip/driver"
)

// optionRule replaces an option with any number of others.
type optionRule struct {
	pattern      pattern
	replacements []string
}

func rule(expression string, replacements ...string) optionRule {
	return optionRule{lazily(`(?s)^(?:` + expression + `)$`), replacements}
}

// valueOptions maps each option that has a value to the one spelling that the rules expect.
var valueOptions = map[string]string{
	"-D": "-D", "--define-macro": "-D",
	"-U": "-U", "--undefine-macro": "-U",
	"-I": "-I", "--include-path": "-I", "-isystem": "-isystem", "-iquote": "-iquote",
	"-include": "-include", "--pre-include": "-include",
	"-std": "-std=", "--std": "-std=",
	"-arch": archOption, "--gpu-architecture": archOption, "--offload-arch": archOption, "--amdgpu-target": archOption,
}

const archOption = "--offload-arch="

var needsLinking = rule(`-fgpu-rdc|--?(?:rdc|relocatable-device-code)=true|-dc|--device-c|-dlto|--dlink-time-opt|--optix-ir`)

// translate turns either vendor's options into the dialect's, and finds the
// architecture. One that is named for the other vendor is passed over, so that
// a list of options can serve both.
func (d *dialect) translate(target driver.Target, given []string) (arch string, options []string, err error) {
	joined, err := joinValues(given)
	if err != nil {
		return "", nil, err
	}
	arch, options = target.Arch, slices.Clone(d.defaults)
	for _, option := range joined {
		named, isArch := strings.CutPrefix(option, archOption)
		switch {
		case needsLinking.pattern().MatchString(option):
			return "", nil, optionError("%s gives code that has to be linked before it can be loaded", option)
		case !isArch:
			options = append(options, d.rewrite(option)...)
		case d.arch().MatchString(named):
			arch = named
		case named != "native" && !nvrtc.arch().MatchString(named) && !hiprtc.arch().MatchString(named):
			return "", nil, optionError("%q is not a target such as sm_90 or gfx942", named)
		}
	}
	if !d.arch().MatchString(arch) {
		return "", nil, optionError("%q is not a target of %s", arch, d.name)
	}
	return arch, append(options, d.archOption+arch), nil
}

// joinValues makes one word of each option and its value.
func joinValues(words []string) ([]string, error) {
	var options []string
	for i := 0; i < len(words); i++ {
		option := strings.TrimSpace(words[i])
		name, value, hasValue := option, "", false
		if end := strings.IndexAny(option, "= "); end >= 0 {
			name, value, hasValue = option[:end], strings.TrimSpace(option[end+1:]), true
		}
		if spelling, ok := valueOptions[name]; ok {
			if !hasValue && i+1 < len(words) {
				i++
				value = words[i]
			}
			if value == "" {
				return nil, optionError("the option %s needs a value", name)
			}
			option = spelling + value
		}
		if option != "" {
			options = append(options, option)
		}
	}
	return options, nil
}

func (d *dialect) rewrite(option string) []string {
	for _, r := range d.rules {
		if r.pattern().MatchString(option) {
			var options []string
			for _, replacement := range r.replacements {
				options = append(options, r.pattern().ReplaceAllString(option, replacement))
			}
			return options
		}
	}
	return []string{option}
}

func optionError(format string, args ...any) error {
	return &driver.CompileError{Message: fmt.Sprintf(format, args...)}
}

// configuresHeaders matches the options for macros that the vendors' headers and the prelude test.
var configuresHeaders = lazily(`^-[DU](?:_|HIP_|CUDA_|CCCL_|NDEBUG\b)`)

var oneLine = strings.NewReplacer("\n", " ", "\r", " ")

// asDirectives turns -D, -U and -include into source that follows the prelude.
// As options they would come before it, where -DT=float breaks its templates.
func asDirectives(options []string) (directives string, others []string) {
	var text strings.Builder
	for _, option := range options {
		value := oneLine.Replace(option[min(2, len(option)):])
		switch {
		case configuresHeaders().MatchString(option):
			others = append(others, option)
		case strings.HasPrefix(option, "-D"):
			name, body, hasBody := strings.Cut(value, "=")
			if !hasBody {
				body = "1"
			}
			plain, _, _ := strings.Cut(name, "(")
			fmt.Fprintf(&text, "#undef %s\n#define %s %s\n\n", plain, name, body)
		case strings.HasPrefix(option, "-U"):
			fmt.Fprintf(&text, "#undef %s\n\n", value)
		case strings.HasPrefix(option, "-include"):
			file := oneLine.Replace(strings.TrimPrefix(option, "-include"))
			if _, err := os.Stat(file); err == nil {
				file, _ = filepath.Abs(file) // the working folder exists, as Stat shows
			}
			fmt.Fprintf(&text, "#include \"%s\"\n", file)
		default:
			others = append(others, option)
		}
	}
	return text.String(), others
}
