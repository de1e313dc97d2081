package main

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"runtime"
	"runtime/debug"

	"github.com/alecthomas/kong"
)

const description = `Runs GPU kernels and native libraries in processes that are allowed to crash, and reports what happened.

Examples:

	loader run --plugin lazyload
	loader call libmine.so --symbol selfTest
	loader new mine && loader run --plugin ./mine

Exit codes: 0 pass, 1 wrong result, 2 bad input, 3 fault, 4 this machine lacks something, 130 interrupted.`

func newParser(line *commands) *kong.Kong {
	if os.Getenv("LOADER_BACKEND") == "" {
		os.Unsetenv("LOADER_BACKEND") // kong would take it for a value
	}
	return kong.Must(line,
		kong.Name("loader"),
		kong.Description(description),
		kong.Vars{"version": fmt.Sprintf("loader %s %s/%s", version(), runtime.GOOS, runtime.GOARCH)},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, FlagsLast: true, WrapUpperBound: 120}),
		kong.WithHyphenPrefixedParameters(true),
		kong.KindMapper(reflect.String, kong.MapperFunc(decodeString)),
		kong.PostBuild(keepCommas),
	)
}

func parse(parser *kong.Kong, args []string) (*kong.Context, error) {
	if len(args) == 0 {
		args = []string{"--help"}
	}
	selected, err := parser.Parse(args)
	if err != nil {
		return nil, fmt.Errorf("%w (see --help)", err)
	}
	return selected, nil
}

// keepCommas stops kong from splitting values: "f<int, 2>" is one name.
func keepCommas(k *kong.Kong) error {
	return kong.Visit(k.Model.Node, func(node kong.Visitable, next kong.Next) error {
		if value, ok := node.(*kong.Value); ok {
			value.Tag.Sep = -1
		}
		return next(nil)
	})
}

// decodeString takes "-2.5" as a value, and keeps the bytes of a file name that
// is not UTF-8. Kong's own decoder does neither.
func decodeString(ctx *kong.DecodeContext, target reflect.Value) error {
	token := ctx.Scan.Pop()
	nextFlag := token.InferredType() == kong.FlagToken && !ctx.Value.IsSlice()
	if token.IsEOL() || nextFlag {
		return errors.New("missing value")
	}
	// A script's unset variable must not choose a default, such as the bundled library.
	if token.String() == "" && ctx.Value.Name != "filter" {
		return errors.New("the value is empty")
	}
	target.SetString(token.String())
	return nil
}

// release is set by the linker in packaged builds.
var release string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return info.Main.Version
	}
	return release
}
