// Command loader-plugin-lazyload serves the lazyload provider as a separate executable.
package main

import (
	"github.com/hiploader/hiploader/plugins/lazyload"
	"github.com/hiploader/hiploader/shared"
)

func main() { shared.Serve(lazyload.Provider()) }
