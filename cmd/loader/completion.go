package main

import (
	"embed"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/hiploader/hiploader/host"
)

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"One of ${enum}."`
}

func (*completionCommand) Help() string {
	return `Examples, each for that shell's start-up file:

	source <(loader completion bash)
	source <(loader completion zsh)
	loader completion fish | source`
}

// Each script asks `loader complete`, and offers file names if that has nothing.
//
//go:embed completions
var completionScripts embed.FS

func (c *completionCommand) Run(a *app) error {
	script, err := completionScripts.ReadFile("completions/loader." + c.Shell)
	if err != nil {
		return err
	}
	return a.print(map[string]string{"script": string(script)}, func(w io.Writer) { fmt.Fprintf(w, "%s", script) })
}

// completeCommand prints what the last of the words after "--" could become.
type completeCommand struct{}

func (completeCommand) Run(a *app) error {
	if len(a.passed) == 0 {
		return nil
	}
	typed, last := a.passed[:len(a.passed)-1], a.passed[len(a.passed)-1]
	for _, word := range nextWords(a.parsed.Model.Node, typed, strings.HasPrefix(last, "-")) {
		if strings.HasPrefix(word, last) {
			fmt.Fprintln(a.stdout, word)
		}
	}
	return nil
}

func nextWords(node *kong.Node, typed []string, wantFlag bool) (words []string) {
	previous := ""
	for _, word := range typed {
		if i := slices.IndexFunc(node.Children, func(n *kong.Node) bool { return n.Name == word }); i >= 0 {
			node = node.Children[i]
		}
		if word != "=" { // bash splits --flag=value in three
			previous = word
		}
	}
	for _, flag := range slices.Concat(node.AllFlags(true)...) {
		if previous == "--"+flag.Name && !flag.IsBool() {
			return choices(flag.Value)
		}
		words = append(words, "--"+flag.Name)
	}
	if wantFlag {
		return words
	}
	words = nil
	for _, child := range node.Children {
		if !child.Hidden {
			words = append(words, child.Name)
		}
	}
	for _, operand := range node.Positional {
		words = append(words, choices(operand)...)
	}
	return words
}

func choices(v *kong.Value) (words []string) {
	if v.Enum != "" {
		return v.EnumSlice()
	}
	if v.Name == "plugin" {
		for _, plugin := range host.Plugins() {
			words = append(words, plugin.Name)
		}
	}
	return words
}
