// Command loader runs GPU kernels and native libraries in processes that are
// allowed to crash, and reports what happened.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/plugins/lazyload"
	"github.com/hiploader/hiploader/plugins/vectoradd"
)

// commands is the whole command line.
type commands struct {
	JSON     bool             `help:"Print one JSON document and nothing else."`
	LogLevel string           `help:"How much to log on standard error: ${enum}." enum:"off,error,warn,info,debug,trace" default:"off" placeholder:"LEVEL"`
	Version  kong.VersionFlag `help:"Print the version."`

	Run        runCommand        `cmd:"" help:"Run the checks of plugins."`
	Call       callCommand       `cmd:"" help:"Call a function of each library or source file."`
	Exec       execCommand       `cmd:"" help:"Run an executable, or each test of a GoogleTest or Catch2 program."`
	Launch     launchCommand     `cmd:"" help:"Run one kernel, and compare its results."`
	Serve      serveCommand      `cmd:"" help:"Run checks that arrive as lines of JSON."`
	Build      buildCommand      `cmd:"" help:"Compile source to a code object or a shared library."`
	Inspect    inspectCommand    `cmd:"" help:"List the targets, kernels and symbols of a code object or library."`
	Plugins    pluginsCommand    `cmd:"" help:"List the plugins, with their kernels and checks."`
	Devices    devicesCommand    `cmd:"" help:"List the devices, and what keeps others from being used."`
	New        newCommand        `cmd:"" help:"Write a plugin that passes as it is."`
	Cache      cacheCommand      `cmd:"" help:"Show or empty the compile cache."`
	Merge      mergeCommand      `cmd:"" help:"Join the JSON reports of shards."`
	Completion completionCommand `cmd:"" help:"Print a shell's completion script."`
	Complete   completeCommand   `cmd:"" hidden:""`
}

// servePlugin never returns in a process that was started as a plugin. The binary is also
// started as the reaper and as a compiler worker; those packages take over in their init functions.
func servePlugin() { host.Main(lazyload.Provider(), vectoradd.Provider()) }

func main() {
	servePlugin()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// Another signal ends the process at once, unless it comes with the first:
	// timeout(1) and others signal both a process and its group.
	context.AfterFunc(ctx, func() { time.AfterFunc(time.Second, stop) })
	a := &app{ctx: ctx, stdout: os.Stdout, stderr: os.Stderr}
	code := a.main(os.Args[1:])
	host.Shutdown()
	if a.signal != 0 {
		dieOf(a.signal)
	}
	os.Exit(code)
}
