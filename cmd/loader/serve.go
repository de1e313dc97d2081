package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/internal/array/shm"
	"github.com/hiploader/hiploader/internal/engine"
	"github.com/hiploader/hiploader/internal/engine/argument"
	"github.com/hiploader/hiploader/internal/engine/manifest"
	"github.com/hiploader/hiploader/internal/engine/serve"
)

type serveCommand struct {
	Explain      bool    `help:"Add to each step its device, and the text that the other commands print for it."`
	MarkEnds     bool    `help:"Write a line with \"end\": true after the last step of each request."`
	SharedMemory *uint16 `help:"Let requests name arrays in the memfd of this descriptor." placeholder:"FD"`
	engineFlags
}

func (*serveCommand) Help() string {
	return `Each line of input is a JSON object: an id, and the keys of a [[check]] of plugin.toml.
Each line of output is a step, with that id.

Example:

	echo '{"id": 1, "code": "int main() { return 0; }", "symbol": "main"}' | loader serve`
}

func (c *serveCommand) Run(a *app) (err error) {
	options := serve.Options{Options: c.engineOptions(a), Checks: a.requestedChecks, Explain: c.Explain, MarkEnds: c.MarkEnds}
	if c.SharedMemory != nil {
		if options.Memory, err = shm.Map(int(*c.SharedMemory)); err != nil {
			return fmt.Errorf("--shared-memory: %w", err)
		}
	}
	// A closed output is then an error, after which the plugins are ended in order.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := context.WithCancelCause(a.ctx)
	defer stop(nil)
	go watchParent(ctx, stop)
	return serve.Serve(ctx, os.Stdin, a.stdout, options)
}

// watchParent stops when the parent has died. A parent-death signal would come
// as soon as the thread that started this process ended.
func watchParent(ctx context.Context, stop context.CancelCauseFunc) {
	for parent := os.Getppid(); ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		if os.Getppid() != parent {
			stop(errors.New("the parent process has ended"))
		}
	}
}

func (a *app) requestedChecks(keys map[string]any, folder string, shared *shm.Lease) (checks []engine.Check, err error) {
	if keys["plugin"] == nil {
		checks, err = manifest.Request(keys, folder, shared)
	} else {
		checks, err = a.requestedPlugin(keys, folder)
	}
	if err != nil {
		return nil, err
	}
	return checks, refuseLoss(checks, nil, nil)
}

// requestedPlugin finds the checks that `loader run` would.
func (a *app) requestedPlugin(keys map[string]any, folder string) ([]engine.Check, error) {
	var plugin, library string
	var flags checkFlags
	fields := map[string]*string{"plugin": &plugin, "library": &library, "filter": &flags.Filter}
	for key, value := range keys {
		text, _ := value.(string)
		if fields[key] == nil || text == "" {
			return nil, fmt.Errorf("%.40s: a request for a plugin has only plugin, filter and library, each of them text", key)
		}
		*fields[key] = text
	}
	if _, err := host.FindPlugin(plugin); err != nil || strings.Contains(plugin, "/") { // it is a path, not a name
		plugin = argument.Resolve(folder, plugin)
	}
	if library != "" {
		library = argument.Resolve(folder, library)
	}
	found, err := a.findChecks([]string{plugin}, library)
	if err != nil {
		return nil, err
	}
	plan, err := flags.plan(found.checks)
	if err != nil {
		return nil, err
	}
	for i := range plan.Checks {
		plan.Checks[i].Command = "" // it would be a command line for serve
	}
	return plan.Checks, nil
}
