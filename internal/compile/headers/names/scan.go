package main

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
)

// declarations is what some headers declare.
type declarations struct {
	text  string            // preprocessed, with the macro definitions
	names []string          // in order of first appearance
	file  map[string]string // in which each name first appears
}

var (
	lineMarker = regexp.MustCompile(`^# \d+ "(.*)"`)
	token      = regexp.MustCompile(`"[^"]*"|\w+`)
)

// scan preprocesses source, and collects the names that match wanted.
func scan(source string, wanted *regexp.Regexp, options ...string) (declarations, error) {
	preprocessor := exec.Command("c++", append(options, "-E", "-dD", "-xc++", "-")...)
	preprocessor.Stdin = strings.NewReader(source)
	output, err := preprocessor.Output()
	if err != nil {
		return declarations{}, fmt.Errorf("preprocessing %q: %w", source, err)
	}
	d := declarations{text: string(output), file: map[string]string{}}
	var file string
	for line := range strings.Lines(d.text) {
		if marker := lineMarker.FindStringSubmatch(line); marker != nil {
			file = marker[1]
			continue
		}
		if definition, ok := strings.CutPrefix(line, "#define "); ok {
			line = token.FindString(definition)
		}
		for _, name := range token.FindAllString(line, -1) {
			if d.file[name] == "" && wanted.MatchString(name) {
				d.names, d.file[name] = append(d.names, name), file
			}
		}
	}
	return d, nil
}
