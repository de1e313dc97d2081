package compile

import (
	"embed"

	"github.com/hiploader/hiploader/internal/compile/headers"
)

// Our own flags and rewriting decide what code a compile gives, as much as the
// compiler does. The patterns match every Go file whose name does not end in "test.go".
//
//go:embed library.go */*[^t].go */*[^s]t.go */*[^e]st.go */*[^t]est.go cpu/*/*[^t].go cpu/*/*[^s]t.go ptxcheck/layout ptxcheck/runtime rtc/include vendorcc/shim
var sources embed.FS

// revision keeps the cache from serving what another version of this code built.
var revision = headers.Digest(sources)
