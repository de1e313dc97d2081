package run

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/internal/text/lazy"
)

var (
	makeWord    = lazy.Regexp(`(?:\\[ \t]|[^ \t\r])+`)
	makeEscapes = strings.NewReplacer(`\ `, " ", "\\\t", "\t", `\#`, "#", `\:`, ":", "$$", "$")
)

// ListAssemblerReads makes GNU as write a dependency file, for .incbin and .include.
func ListAssemblerReads(depFile string) []string {
	return []string{"-Xassembler", "--MD", "-Xassembler", depFile}
}

// ListLinkerReads makes the linker write a dependency file.
func ListLinkerReads(depFile string) []string {
	return []string{"-Xlinker", "--dependency-file=" + depFile}
}

// Dependencies reads dependency files, and returns what they list in the form of Output's Read.
func (s Scratch) Dependencies(depFiles ...string) ([]string, error) {
	var paths []string
	for _, depFile := range depFiles {
		rules, err := os.ReadFile(depFile)
		if err != nil {
			return nil, err
		}
		paths = append(paths, prerequisites(string(rules))...)
	}
	// nvcc and the assembler also list the names in #line directives.
	return s.Outside(slices.DeleteFunc(paths, func(path string) bool {
		_, err := os.Stat(path)
		return errors.Is(err, os.ErrNotExist)
	}))
}

// Outside makes paths absolute, and drops repeats and those in the scratch folder.
func (s Scratch) Outside(paths []string) ([]string, error) {
	workDir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	var outside []string
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			// Not filepath.Join: dropping "link/.." would name another file.
			path = workDir + "/" + path
		}
		if !strings.HasPrefix(path, string(s)+"/") {
			outside = append(outside, path)
		}
	}
	slices.Sort(outside)
	return slices.Compact(outside), nil
}

// GNU ld escapes nothing, but gives each file a line and a phony rule of its own.
func unescapedByLinker(rules string) (paths []string, rest string) {
	for line := range strings.SplitSeq(rules, "\n") {
		path, isRule := strings.CutSuffix(line, ":")
		if !isRule || !strings.ContainsAny(path, " \t$\\") {
			continue
		}
		if _, err := os.Stat(path); err == nil {
			paths = append(paths, path)
			rules = strings.NewReplacer("  "+path+" \\\n", "", "  "+path+"\n", "\n").Replace(rules)
		}
	}
	return paths, rules
}

func prerequisites(rules string) []string {
	paths, rules := unescapedByLinker(rules)
	for rule := range strings.SplitSeq(strings.ReplaceAll(rules, "\\\n", " "), "\n") {
		words := makeWord().FindAllString(rule, -1)
		lastTarget := slices.IndexFunc(words, func(word string) bool { return strings.HasSuffix(word, ":") })
		for _, word := range words[lastTarget+1:] {
			paths = append(paths, makeEscapes.Replace(word))
		}
	}
	return paths
}
