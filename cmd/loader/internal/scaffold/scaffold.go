// Package scaffold writes new plugins that pass as they are.
package scaffold

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"text/template"
)

//go:embed templates
var templates embed.FS

// Plugin is a plugin that has yet to be written.
type Plugin struct {
	Name string
	dir  string
	// files holds contents by slash-separated path.
	files map[string][]byte
}

// Manifest returns a plugin.toml and its kernel, named after dir.
func Manifest(dir string) (*Plugin, error) { return fromTemplates(dir, "toml") }

func fromTemplates(dir, kind string) (*Plugin, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	p := &Plugin{Name: nameFor(filepath.Base(absolute)), dir: dir, files: map[string][]byte{}}
	parsed, err := template.ParseFS(templates, "templates/saxpy.hip", "templates/"+kind+"/*")
	if err != nil {
		return nil, err
	}
	for _, file := range parsed.Templates() {
		var text bytes.Buffer
		if err := file.Execute(&text, p); err != nil {
			return nil, err
		}
		p.files[strings.TrimSuffix(file.Name(), ".tmpl")] = text.Bytes()
	}
	return p, nil
}

// nameFor makes a name that needs no quoting in TOML, Go, a module path or a shell.
func nameFor(folder string) string {
	name := regexp.MustCompile(`[^A-Za-z0-9_]+`).ReplaceAllString(strings.TrimPrefix(folder, "loader-plugin-"), "-")
	return cmp.Or(strings.Trim(name, "-"), "plugin")
}

// Write writes the plugin, and returns what it added to the folder. It writes
// nothing if any of that exists already.
func (p *Plugin) Write() ([]string, error) {
	entries := map[string]bool{}
	for name := range p.files {
		top, _, _ := strings.Cut(name, "/")
		entries[filepath.Join(p.dir, top)] = true
	}
	added := slices.Sorted(maps.Keys(entries))
	for _, path := range added {
		if _, err := os.Lstat(path); err == nil {
			return nil, fmt.Errorf("%s exists already, and nothing is overwritten: choose another folder", path)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	for name, content := range p.files {
		path := filepath.Join(p.dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return nil, err
		}
		if err := os.WriteFile(path, content, 0o666); err != nil {
			return nil, err
		}
	}
	return added, nil
}
