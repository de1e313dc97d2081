package main

import (
	"fmt"
	"io"
	"path/filepath"

	"github.com/hiploader/hiploader"
	"github.com/hiploader/hiploader/cmd/loader/internal/scaffold"
	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/host/report"
)

type newCommand struct {
	Dir string `arg:"" help:"The folder to write, which also names the plugin."`
	Go  bool   `help:"Write a Go module instead of a plugin.toml."`
}

func (*newCommand) Help() string {
	return `Examples:

	loader new saxpy && loader run --plugin saxpy/
	loader new mine --go && go build -C mine && loader run --plugin mine/loader-plugin-mine`
}

type newPlugin struct {
	Schema int           `json:"schema"`
	Status report.Status `json:"status"`
	Name   string        `json:"name"`
	Files  []string      `json:"files"`
	// Next holds the commands that run it.
	Next []string `json:"next"`
}

func (c *newCommand) Run(a *app) error {
	plugin, err := c.plugin()
	if err != nil {
		return err
	}
	made := newPlugin{Schema: report.Schema, Status: report.Pass, Name: plugin.Name}
	if made.Files, err = plugin.Write(); err != nil {
		return err
	}
	path := filepath.Clean(c.Dir) + "/"
	if c.Go {
		made.Next = []string{shellLine("go", "build", "-C", c.Dir)}
		path += host.ExecutablePrefix + plugin.Name
	}
	made.Next = append(made.Next, shellLine("loader", "run", "--plugin", path))
	return a.print(made, made.write)
}

func (c *newCommand) plugin() (*scaffold.Plugin, error) {
	if c.Go {
		return scaffold.Module(c.Dir, hiploader.Source)
	}
	return scaffold.Manifest(c.Dir)
}

func (p newPlugin) write(w io.Writer) {
	for _, file := range p.Files {
		fmt.Fprintln(w, "wrote", report.Line(file))
	}
	fmt.Fprintln(w, "To run it:")
	for _, command := range p.Next {
		fmt.Fprintln(w, " ", report.Line(command))
	}
}
