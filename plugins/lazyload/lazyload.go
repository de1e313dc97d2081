// Package lazyload is the provider that runs a kernel of its own, then a library
// that brings other kernels, then its own again.
package lazyload

import (
	_ "embed"

	"github.com/hiploader/hiploader/plugins/vectoradd"
	"github.com/hiploader/hiploader/shared"
)

//go:embed lazy_load.hip
var librarySource string

// Provider returns the provider.
func Provider() shared.Provider {
	local := vectoradd.Provider()
	return shared.Provider{
		Name:    "lazyload",
		Summary: "A local kernel, then a library that is opened, called and closed, then the kernel again",
		Kernels: local.Kernels,
		Objects: local.Objects,
		Checks: []shared.Check{
			vectoradd.Check("local kernel"),
			{Name: "lazyLoad", Library: &shared.Library{File: "lazy_load.hip", Source: librarySource, Symbol: "lazyLoad"}},
			vectoradd.Check("local kernel again"),
		},
	}
}
