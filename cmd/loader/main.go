// Command loader runs GPU kernels and native libraries in processes that are
// allowed to crash, and reports what happened.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
)

// commands is the whole command line.
type commands struct {
	JSON     bool             `help:"Print one JSON document and nothing else."`
	LogLevel string           `help:"How much to log on standard error: ${enum}." enum:"off,error,warn,info,debug,trace" default:"off" placeholder:"LEVEL"`
	Version  kong.VersionFlag `help:"Print the version."`

	Inspect inspectCommand `cmd:"" help:"List the targets, kernels and symbols of a code object or library."`
	Cache   cacheCommand   `cmd:"" help:"Show or empty the compile cache."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal, a second one ends the process at once.
	context.AfterFunc(ctx, stop)
	a := &app{ctx: ctx, stdout: os.Stdout, stderr: os.Stderr}
	os.Exit(a.main(os.Args[1:]))
}
