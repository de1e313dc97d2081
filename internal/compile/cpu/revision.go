package cpu

import (
	"embed"

	"github.com/hiploader/hiploader/internal/compile/digest"
)

// sources decide what code a compile gives, as much as the C++ compiler does.
//
//go:embed build.go flags.go linked.go manifest.go options.go passes.go program.go library.go rewrite/*.go
var sources embed.FS

// revision keeps the cache from serving what another release of this package built.
var revision = digest.Of(sources)
