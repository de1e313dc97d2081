// Package shared is the contract between a host and its plugins. A plugin is a
// [Provider] and a main function that calls [Serve].
package shared

import (
	"context"
	"fmt"
	"io/fs"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile/prebuilt"
	"github.com/hiploader/hiploader/internal/process/pluginpb"
)

// Provider is a named set of kernels and checks.
type Provider struct {
	Name string
	// Summary is one line for listings.
	Summary string
	// Kernels is compiled and loaded before the first check that runs. Its Names
	// are the kernels that listings show.
	Kernels hip.Program
	// Objects optionally holds what Precompile wrote, in any folder. An object is
	// used in place of a compiler if it fits the device and is not out of date.
	Objects fs.FS
	// Checks run in order in one process. After a fault, the rest get a new one.
	Checks []Check
}

// Check is one step of a report. It has either Run or Library.
type Check struct {
	Name string
	// Shows says what a pass means, such as "1,000 sums are exact".
	Shows string
	// Run runs in the plugin process, and is given the provider's Kernels. An error
	// from package hip keeps its own verdict; any other fails the check.
	Run func(ctx context.Context, dev *hip.Device, kernels *hip.Module) error
	// Library is built for the device, opened with RTLD_LAZY, called and closed.
	Library *Library
}

// Library is the source of a shared library whose function int Symbol(void) is a
// check. lazyLoad passes by returning a positive number, any other by returning 0.
type Library struct {
	// File names Source, and its extension says which language that is.
	File, Source string
	Symbol       string
}

// Precompile replaces the code objects in dir with those of p.Kernels for each
// target whose compiler is installed. It returns the targets that it left out.
func (p Provider) Precompile(ctx context.Context, dir string, targets ...driver.Target) (skipped []driver.Target, err error) {
	return prebuilt.Write(ctx, dir, p.Kernels, targets)
}

// describe returns p as a host sees it, or says what is wrong with p.
func (p Provider) describe() (*pluginpb.Description, error) {
	d := &pluginpb.Description{Name: p.Name, Summary: p.Summary, Kernels: p.Kernels.Names, HasKernels: p.Kernels.Source != ""}
	for _, check := range p.Checks {
		described := &pluginpb.Check{Name: check.Name, Shows: check.Shows}
		switch {
		case (check.Run == nil) == (check.Library == nil):
			return nil, fmt.Errorf("check %q must have either Run or Library", check.Name)
		case check.Library != nil && check.Library.Symbol == "":
			return nil, fmt.Errorf("the library of check %q has no Symbol", check.Name)
		case check.Library != nil:
			described.Symbol = check.Library.Symbol
		}
		d.Checks = append(d.Checks, described)
	}
	return d, d.Validate()
}
