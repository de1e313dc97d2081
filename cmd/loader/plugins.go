package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/host/report"
)

// describedAtOnce is above the number of cores, since a broken plugin mostly waits.
const describedAtOnce = 16

type pluginsCommand struct {
	sandboxFlags
}

func (*pluginsCommand) Help() string {
	return `A plugin that is not bundled is an executable named loader-plugin-NAME on LOADER_PLUGIN_PATH or PATH. Each is started, in the sandbox, to ask what it offers.

Examples:

	loader plugins
	LOADER_PLUGIN_PATH=~/plugins loader plugins --json`
}

type pluginList struct {
	Schema  int            `json:"schema"`
	Status  report.Status  `json:"status"`
	Plugins []listedPlugin `json:"plugins"`
}

type listedPlugin struct {
	Name    string        `json:"name"`
	Bundled bool          `json:"bundled"`
	Path    string        `json:"path,omitempty"`
	Status  report.Status `json:"status"`
	Message string        `json:"message,omitempty"`
	host.Description
}

func (c *pluginsCommand) Run(a *app) error {
	config := hostConfig(a, deviceFlags{}, c.sandboxFlags, limitFlags{})
	plugins := host.Plugins()
	list := pluginList{Schema: report.Schema, Status: report.Pass, Plugins: make([]listedPlugin, len(plugins))}
	var group errgroup.Group
	group.SetLimit(describedAtOnce)
	for i, plugin := range plugins {
		group.Go(func() error {
			description, err := plugin.Describe(a.ctx, config)
			listed := listedPlugin{Name: plugin.Name, Bundled: plugin.Path == "", Path: plugin.Path, Status: report.StatusOf(err), Description: description}
			if err != nil {
				listed.Message = err.Error()
			}
			list.Plugins[i] = listed
			return a.ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return a.print(list, list.write)
}

func (l pluginList) write(w io.Writer) {
	for _, plugin := range l.Plugins {
		fmt.Fprintf(w, "%s (%s)\n", report.Line(plugin.Name), report.Line(cmp.Or(plugin.Path, "bundled")))
		for _, line := range [][2]string{
			{"", plugin.Summary},
			{"kernels: ", strings.Join(plugin.Kernels, ", ")},
			{"checks:  ", strings.Join(plugin.Checks, ", ")},
			{"cannot run: ", plugin.Message},
		} {
			if label, text := line[0], line[1]; text != "" {
				fmt.Fprintf(w, "  %s%s\n", label, report.Line(text))
			}
		}
	}
}
