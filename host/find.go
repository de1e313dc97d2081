package host

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/internal/compile"
)

// ExecutablePrefix starts the file name of a plugin that can be found by name.
const ExecutablePrefix = "loader-plugin-"

// Plugin is a provider that is bundled in this program, or an executable that
// serves one.
type Plugin struct {
	Name string
	// Path is the executable. It is empty for a bundled provider.
	Path string
}

// Plugins lists the providers given to [Main], then the executables named
// loader-plugin-NAME on LOADER_PLUGIN_PATH and PATH. The first of each name
// hides the others. It runs none of them.
func Plugins() []*Plugin {
	plugins := bundledPlugins()
	for _, folder := range searchFolders() {
		entries, _ := os.ReadDir(folder) // folders on a search path often do not exist
		for _, entry := range entries {
			name, ok := strings.CutPrefix(entry.Name(), ExecutablePrefix)
			if !ok || name == "" || named(plugins, name) != nil {
				continue
			}
			if path, err := exec.LookPath(filepath.Join(folder, entry.Name())); err == nil {
				plugins = append(plugins, &Plugin{Name: name, Path: path})
			}
		}
	}
	return plugins
}

// FindPlugin returns the plugin of that name among [Plugins], or else the
// executable at that path. It runs nothing.
func FindPlugin(nameOrPath string) (*Plugin, error) {
	if strings.Contains(nameOrPath, "/") {
		return pluginAt(nameOrPath)
	}
	if plugin := named(bundledPlugins(), nameOrPath); plugin != nil {
		return plugin, nil
	}
	known := Plugins()
	if plugin := named(known, nameOrPath); plugin != nil {
		return plugin, nil
	}
	if _, err := os.Stat(nameOrPath); err == nil {
		return pluginAt(nameOrPath)
	}
	names := []string{"none"}
	if len(known) > 0 {
		names = nil
	}
	for _, plugin := range known {
		names = append(names, plugin.Name)
	}
	return nil, fmt.Errorf("no plugin is named %q (known: %s); others are looked for as %sNAME on LOADER_PLUGIN_PATH and PATH",
		nameOrPath, strings.Join(names, ", "), ExecutablePrefix)
}

func pluginAt(path string) (*Plugin, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	if filepath.Ext(path) == ".so" || compile.IsSource(path) {
		return nil, fmt.Errorf("%s is not a plugin: `loader call` tests a library or its source", path)
	}
	if _, err := exec.LookPath(path); err != nil {
		return nil, fmt.Errorf("%s is not a plugin: it is not an executable file", path)
	}
	return &Plugin{Name: strings.TrimPrefix(filepath.Base(path), ExecutablePrefix), Path: path}, nil
}

func bundledPlugins() []*Plugin {
	var plugins []*Plugin
	for _, provider := range bundled {
		plugins = append(plugins, &Plugin{Name: provider.Name})
	}
	return plugins
}

func named(plugins []*Plugin, name string) *Plugin {
	if i := slices.IndexFunc(plugins, func(p *Plugin) bool { return p.Name == name }); i >= 0 {
		return plugins[i]
	}
	return nil
}

// searchFolders leaves out the relative entries of PATH, such as "." and the
// empty one, so that nothing in the working folder runs unless it was named.
func searchFolders() []string {
	var folders []string
	for _, folder := range filepath.SplitList(os.Getenv("LOADER_PLUGIN_PATH")) {
		if absolute, err := filepath.Abs(folder); folder != "" && err == nil {
			folders = append(folders, absolute)
		}
	}
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		if filepath.IsAbs(folder) {
			folders = append(folders, folder)
		}
	}
	return folders
}
