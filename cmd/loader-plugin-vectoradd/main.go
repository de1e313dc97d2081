// Command loader-plugin-vectoradd serves the vectoradd provider as a separate executable.
package main

import (
	"github.com/hiploader/hiploader/plugins/vectoradd"
	"github.com/hiploader/hiploader/shared"
)

func main() { shared.Serve(vectoradd.Provider()) }
