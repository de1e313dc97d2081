// Command names writes the two headers that pair HIP's names with CUDA's: one
// gives CUDA's names on the CPU device, the other HIP's on NVIDIA. It reads the
// names from our headers and the CUDA toolkit's, and pairs those that differ
// only in prefix, case and underscores. names.txt has the exceptions.
package main

//go:generate go run .

import (
	"log"
	"os"

	"github.com/hiploader/hiploader/internal/sys/toolkit"
)

func main() {
	kit, err := toolkit.CUDA()
	if err != nil {
		log.Fatal(err)
	}
	headers, err := generate(kit)
	if err != nil {
		log.Fatal(err)
	}
	for path, text := range headers {
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}
