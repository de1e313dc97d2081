package option

import (
	"strings"

	"github.com/hiploader/hiploader/internal/text/lazy"
)

var (
	folderOption = lazy.Regexp(`^(?:-[ILB]|-iquote|-isystem|-idirafter|--(?:include-path|include-directory|system-include|library-path|embed-dir|sysroot|gcc-toolchain))=?(.*)$`)
	fileOption   = lazy.Regexp(`^(?:@|-include|-imacros|-ccbin|-optf|-fplugin|--(?:pre-include|options-file|version-script|compiler-bindir))=?(.*)$`)
	linkOption   = lazy.Regexp(`^-l(.*)$`)
	linkerInput  = lazy.Regexp(`^([^-].*\.(?:[ao]|so[.\d]*))$`)
)

// Unwrap takes apart the lists that -Wl, -Xcompiler and their like pass on.
func Unwrap(options []string) (words []string) {
	for i, option := range options {
		switch {
		case strings.HasPrefix(option, "-W"), strings.HasPrefix(option, "-X"):
			words = append(words, strings.Split(strings.TrimPrefix(option, "-Xcompiler="), ",")...)
		case i > 0 && options[i-1] == "-Xcompiler":
			words = append(words, strings.Split(option, ",")...)
		default:
			words = append(words, option)
		}
	}
	return words
}

// Folders lists the folders that options such as -I and -L add to a search.
func Folders(options []string) []string { return values(options, folderOption) }

// Files lists the files that options name: those of -include, and the linker's inputs.
func Files(options []string) []string {
	return append(values(options, fileOption), values(options, linkerInput)...)
}

// Libraries lists the values of -l.
func Libraries(options []string) []string { return values(options, linkOption) }

// values finds the value of each matching option, which may be the next word.
func values(options []string, pattern lazy.Pattern) (found []string) {
	words := Unwrap(options)
	for i, word := range words {
		if match := pattern().FindStringSubmatch(strings.TrimSpace(word)); match != nil && match[1] != "" {
			found = append(found, strings.TrimSpace(match[1]))
		} else if match != nil && i+1 < len(words) {
			found = append(found, words[i+1])
		}
	}
	return found
}
