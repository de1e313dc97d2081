// Package manifest reads plugin.toml files: plugins that need no Go.
package manifest

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/engine"
)

// FileName is the name by which a manifest is found, in upper or lower case.
const FileName = "plugin.toml"

// schema is the version of the format. Keys may be added within a version.
const schema = 1

// Find lists the manifests under a folder, in lexical order. It enters no hidden
// folder, and follows a link unless that leads back up or to a folder that it has seen.
func Find(folder string) ([]string, error) { return find(folder, map[string]bool{}) }

func find(folder string, seen map[string]bool) (paths []string, err error) {
	real := resolved(folder)
	if seen[real] {
		return nil, nil
	}
	seen[real] = true
	entries, err := os.ReadDir(folder)
	for i := 0; i < len(entries) && err == nil; i++ {
		name, isFolder := entries[i].Name(), entries[i].IsDir()
		path := filepath.Join(folder, name)
		if entries[i].Type() == fs.ModeSymlink {
			info, err := os.Stat(path)
			isFolder = err == nil && info.IsDir() && !strings.HasPrefix(real+"/", strings.TrimSuffix(resolved(path), "/")+"/")
		}
		var below []string
		if isFolder && !strings.HasPrefix(name, ".") {
			below, err = find(path, seen)
		} else if strings.EqualFold(name, FileName) {
			below = []string{path}
		}
		paths = append(paths, below...)
	}
	return paths, err
}

type table = map[string]any

// Load reads a manifest's checks. It opens no other file, but lists those that patterns match. An error starts with
// the file and line of the first mistake.
func Load(path string) ([]engine.Check, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	text, err := compile.ReadSource(path)
	if err != nil {
		return nil, err
	}
	var document table
	if err := toml.Unmarshal([]byte(text), &document); err != nil {
		return nil, syntaxError(path, text, err)
	}
	checks, err := checksOf(document, filepath.Dir(path))
	if m, ok := errors.AsType[*mistake](err); ok {
		return nil, fmt.Errorf("%s:%d: %w", path, lineOf(text, m.place), m.error)
	}
	definition := fmt.Sprintf("%x", sha256.Sum256([]byte(text)))
	for i := range checks {
		checks[i].Definition = definition
	}
	return checks, err
}

func checksOf(document table, dir string) ([]engine.Check, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	plugin := plugin{name: filepath.Base(absolute), dir: dir}
	if dir == "" {
		plugin.name = ""
	}
	if version, given := document["schema"]; given && version != int64(schema) {
		return nil, place{key: "schema"}.errorf("schema is %v, and this release reads %d: update loader", version, schema)
	}
	for _, key := range slices.Sorted(maps.Keys(document)) {
		if err := plugin.set(key, document[key]); err != nil {
			return nil, place{key: key}.errorf("%w", err)
		}
	}
	if len(plugin.checks) == 0 {
		return nil, place{}.errorf("there are no checks; add a [[check]] with source, kernel, grid, block and args, or with library and symbol")
	}

	defaults := newDraft(dir)
	if err := defaults.apply(plugin.defaults, place{table: "defaults"}); err != nil {
		return nil, err
	}
	entries, taken := make([]*entry, len(plugin.checks)), map[string]int{}
	for i, keys := range plugin.checks {
		at := place{table: "check", index: i}
		if entries[i], err = defaults.expand(keys, at); err != nil {
			return nil, err
		}
		for j := range entries[i].checks {
			check := &entries[i].checks[j]
			if first, ok := taken[check.Name]; ok {
				return nil, at.of("name").errorf("checks %d and %d are both named %q; give each a name of its own", first+1, i+1, check.Name)
			}
			check.Plugin, taken[check.Name] = plugin.name, i
		}
	}
	if err := linkReferences(entries); err != nil {
		return nil, err
	}
	var checks []engine.Check
	for _, e := range entries {
		checks = append(checks, e.checks...)
	}
	return checks, nil
}

// Checks reads the keys of checks that a program has made. They belong to no plugin, and their paths are relative to the working folder.
func Checks(tables ...map[string]any) ([]engine.Check, error) {
	// Writing them as TOML gives every kind of number, list and map the type that a file would.
	text, err := toml.Marshal(table{"check": tables})
	var document table
	if err == nil {
		err = toml.Unmarshal(text, &document)
	}
	if err != nil {
		return nil, err
	}
	checks, err := checksOf(document, "")
	if m, ok := errors.AsType[*mistake](err); ok {
		return nil, fmt.Errorf("check %d: %w", m.place.index+1, m.error)
	}
	return checks, err
}

// plugin is the top level of a manifest.
type plugin struct {
	name, dir string
	defaults  table
	checks    []table
}

func (p *plugin) set(key string, value any) (err error) {
	var ok bool
	switch key {
	case "schema":
	case "name":
		if p.name, err = text(value); err != nil {
			return fmt.Errorf("name: %w", err)
		}
	case "defaults":
		if p.defaults, ok = value.(table); !ok {
			return errors.New("defaults must be one table: write [defaults], with single brackets")
		}
	case "check":
		list, ok := value.([]any)
		for _, item := range list {
			keys, isTable := item.(table)
			p.checks, ok = append(p.checks, keys), ok && isTable
		}
		if !ok {
			return errors.New("each check is a table in a list: write [[check]], with double brackets")
		}
	default:
		if _, known := keys[canonical(key)]; known {
			return fmt.Errorf("%s belongs under a [[check]] or under [defaults]", key)
		}
		return unknown("key", key, []string{"check", "defaults", "name", "schema"})
	}
	return nil
}
