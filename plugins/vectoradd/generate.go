//go:build ignore

// This program compiles the kernel for the targets whose compilers are installed.
package main

import (
	"context"
	"log"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/plugins/vectoradd"
)

func main() {
	log.SetFlags(0)
	ctx := context.Background()
	cpu, err := hip.Open(ctx, hip.Config{Backend: hip.CPU})
	if err != nil {
		log.Fatal(err)
	}
	defer cpu.Close()

	targets := []driver.Target{cpu.Info().Target}
	for _, arch := range []string{"sm_80", "sm_90"} {
		targets = append(targets, driver.Target{Backend: hip.NVIDIA, Arch: arch})
	}
	for _, arch := range []string{"gfx90a", "gfx942", "gfx1100"} {
		targets = append(targets, driver.Target{Backend: hip.AMD, Arch: arch})
	}
	skipped, err := vectoradd.Provider().Precompile(ctx, "objects", targets...)
	if err != nil {
		log.Fatal(err)
	}
	for _, target := range skipped {
		log.Printf("vectoradd: no compiler for %s, so no code object is embedded for it", target.Arch)
	}
}
