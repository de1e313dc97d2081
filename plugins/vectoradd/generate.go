//go:build ignore

// This program compiles the kernel for the targets whose compilers are installed.
package main

import (
	"context"
	"log"

	"github.com/hiploader/hiploader/internal/compile/build"
	"github.com/hiploader/hiploader/plugins/vectoradd"
)

func main() {
	log.SetFlags(0)
	targets, err := build.Targets([]string{"cpu", "sm_80", "sm_90", "gfx90a", "gfx942", "gfx1100"}, 0)
	if err != nil {
		log.Fatal(err)
	}
	skipped, err := vectoradd.Provider().Precompile(context.Background(), "objects", targets...)
	if err != nil { // no object is needed, as the source is embedded too
		log.Printf("vectoradd: some code objects are not embedded: %v", err)
	}
	for _, target := range skipped {
		log.Printf("vectoradd: no compiler for %s, so no code object is embedded for it", target.Arch)
	}
}
