package main

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/hiploader/hiploader/internal/engine"
	"github.com/hiploader/hiploader/internal/engine/argument"
	"github.com/hiploader/hiploader/internal/engine/sweep"
	"github.com/hiploader/hiploader/internal/engine/timing"
)

// argumentFlags give a kernel or a function its data, and say how it is judged and timed.
type argumentFlags struct {
	Arg       []string `help:"The next argument." placeholder:"ARG"`
	Rtol      *float64 `help:"Relative tolerance. By default 1e-9 for f64, 1e-4 for f32, 2e-3 for f16 and 2e-2 for bf16." placeholder:"X"`
	Atol      *float64 `help:"Absolute tolerance. By default rtol times the typical size of the wanted values, leaving out masks." placeholder:"X"`
	Seed      uint64   `help:"Seed of fill=random and fill=normal." placeholder:"N"`
	Reference string   `help:"Run the same code from this file first. A buffer with want=ref must match its." placeholder:"FILE"`
	Sweep     []string `help:"A check for each value of a macro. {N/TILE} in a grid, block or argument is arithmetic over them." placeholder:"NAME=A,B"`
	Repeat    int      `help:"Time N more runs, each from the same state, and check each one's output." placeholder:"N"`
	WarmCache bool     `help:"Do not flush the device's cache before each timed run."`
}

// variants makes a check for each variant of the sweep and each set of files. build gives one its name and code.
func (f *argumentFlags) variants(a *app, sources [][]string, build func(files []string, v sweep.Variant) (engine.Check, error)) ([]engine.Check, error) {
	swept, err := sweep.Parse(f.Sweep)
	if err != nil {
		return nil, fmt.Errorf("--sweep: %w", err)
	}
	variants, err := swept.Variants(len(sources))
	if err != nil {
		return nil, fmt.Errorf("--sweep: %w", err)
	}
	if _, err := os.Stat(f.Reference); f.Reference != "" && err != nil {
		return nil, fmt.Errorf("--reference: %w", err)
	}
	checks, references, definition := make([]engine.Check, 0, len(variants)*len(sources)), engine.References{}, a.definition()
	var lists []*argument.List
	commands := map[string]string{}
	for _, v := range variants {
		for _, files := range sources {
			check, err := build(files, v)
			if err == nil {
				err = f.complete(&check, v, references)
			}
			if err != nil && len(v) > 0 {
				return nil, fmt.Errorf("with %s: %w", strings.Join(v, ","), err)
			} else if err != nil {
				return nil, err
			}
			key := strings.Join(files, "\x00")
			if commands[key] == "" {
				commands[key] = a.command(slices.Concat(files, a.operands()[a.fileOperands():]))
			}
			if check.Definition, check.Command = definition, commands[key]; len(v) > 0 {
				check.Sweep, check.Swept, check.Name = check.Name, v.Macros(), v.Name(check.Name)
				check.Command += " " + shellLine("--filter", "^"+regexp.QuoteMeta(check.Name)+"$")
			}
			checks = append(checks, check)
			lists = append(lists, &checks[len(checks)-1].Args)
		}
	}
	return checks, sweep.RefuseSharedOutputs(lists)
}

// fileOperands counts the words of the subcommand's first positional argument, which names the code.
func (a *app) fileOperands() int { return len(spell(a.parsed.Selected().Positional[0].Target)) }

// complete gives a check its arguments, its timing and its reference.
func (f *argumentFlags) complete(check *engine.Check, v sweep.Variant, references engine.References) error {
	check.Timing = timing.Options{Repeat: f.Repeat, WarmCache: f.WarmCache}
	check.Args.Rtol, check.Args.Atol, check.Args.Seed = f.Rtol, f.Atol, f.Seed
	args, err := v.ExpandAll(f.Arg)
	if err != nil {
		return fmt.Errorf("--arg: %w", err)
	}
	if check.Args.Args, err = argument.Parse(args, ""); err != nil {
		return err
	}
	switch err := check.Validate(); {
	case err != nil:
		return err
	case f.Reference != "":
		check.Sweep = strings.Join(v, ",") // so that the reference, too, is skipped where the device cannot run it
		return references.LinkFile(check, f.Reference, f.Reference)
	case check.Args.NeedsReference():
		return errors.New("want=ref needs --reference FILE")
	}
	return nil
}

// expandPatterns replaces each pattern that the shell has left with the files that it matches.
func expandPatterns(paths ...string) (sources [][]string, err error) {
	for _, path := range paths {
		files := []string{path}
		if sweep.IsPattern("", path) {
			if files, err = sweep.Match("", path); err != nil {
				return nil, err
			}
		}
		sources = slices.AppendSeq(sources, slices.Chunk(files, 1))
	}
	return sources, nil
}
