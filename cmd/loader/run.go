package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/internal/engine"
	"github.com/hiploader/hiploader/internal/engine/manifest"
)

type runCommand struct {
	Plugin  []string `help:"A plugin's name, an executable, a plugin.toml, or a folder to search for them. Repeat it for more." placeholder:"NAME|PATH"`
	More    []string `arg:"" optional:"" name:"plugin" help:"More plugins, as for --plugin."`
	Library string   `help:"Give lazyload another library." placeholder:"FILE"`
	checkFlags
}

func (*runCommand) Help() string {
	return `Examples:

	loader run --plugin lazyload
	loader run --plugin ./kernels --filter 'softmax' --junit results.xml
	loader run --plugin ./kernels --shard 0/4 --report shard-0.json`
}

func (c *runCommand) Run(a *app) error {
	if len(c.Plugin)+len(c.More) == 0 {
		return errors.New("name a plugin with --plugin; `loader plugins` lists them")
	}
	s, err := a.findChecks(slices.Concat(c.Plugin, c.More), c.Library)
	if err != nil {
		return err
	}
	return c.run(a, s.checks, s.manifests)
}

func (a *app) findChecks(plugins []string, library string) (s checkList, err error) {
	for _, plugin := range plugins {
		if err := s.add(a, plugin, library); err != nil {
			return s, err
		}
	}
	isProvider := func(check engine.Check) bool { _, ok := check.Code.(engine.Provider); return ok }
	if library != "" && !slices.ContainsFunc(s.checks, isProvider) {
		return s, errors.New("--library is for lazyload; to test a library by itself, use `loader call`")
	}
	return s, nil
}

// checkList holds the checks of the plugins that a command line names.
type checkList struct {
	checks    []engine.Check
	manifests []string
	seen      map[fileID]bool
}

func (s *checkList) add(a *app, plugin, library string) error {
	info, statErr := os.Stat(plugin)
	if strings.EqualFold(filepath.Ext(plugin), ".toml") && (statErr != nil || !info.IsDir()) {
		s.addManifest(a, plugin)
		return statErr
	}
	// A plugin's name wins over a folder that happens to have it.
	isFolder := statErr == nil && info.IsDir()
	if !isFolder || filepath.Base(plugin) == plugin {
		found, err := host.FindPlugin(plugin)
		if err == nil {
			s.checks = append(s.checks, engine.Check{
				Plugin:     found.Name,
				Code:       engine.Provider{Path: found.Path, Name: found.Name, Library: library},
				Definition: a.definition(),
				Command:    a.command([]string{"--plugin", plugin}),
			})
		}
		if err == nil || !isFolder {
			return err
		}
	}
	paths, err := manifest.Find(plugin)
	if err == nil && len(paths) == 0 {
		err = fmt.Errorf("there is no plugin.toml under %s; `loader new` writes one. For a Go plugin, name its executable", plugin)
	}
	for _, path := range paths {
		s.addManifest(a, path)
	}
	return err
}

func (s *checkList) addManifest(a *app, path string) {
	id, _ := identify(path)
	if s.seen[id] {
		return
	}
	if s.seen == nil {
		s.seen = map[fileID]bool{}
	}
	s.seen[id] = true
	s.manifests = append(s.manifests, path)

	checks, err := manifest.Load(path)
	if err != nil {
		s.checks = append(s.checks, engine.Check{Name: path, Code: engine.Broken{Err: err}, Command: a.command([]string{"--plugin", path})})
		return
	}
	definition := " " + a.definition()
	for _, check := range checks {
		check.Definition += definition
		check.CommandFor = func(name string) string { return a.command([]string{"--plugin", path, "--filter", exactly(name)}) }
		check.Command = check.CommandFor(check.Name)
		s.checks = append(s.checks, check)
	}
}
