// Command names writes the two headers that names.txt describes. The
// preprocessor cannot define a macro from a table.
package main

//go:generate go run .

import (
	_ "embed"
	"fmt"
	"log"
	"os"
	"strings"
)

//go:embed names.txt
var table string

const (
	hipHeader  = "../include/hiploader/host/hip_names.h"
	cudaHeader = "../include/hiploader/host/cuda_names.h"
	preamble   = "// Code generated from internal/compile/headers/names/names.txt. DO NOT EDIT.\n#pragma once\n\n"
)

// A row gives CUDA's spellings of one HIP name.
type row struct {
	hip             string
	cuda            []string
	onCPU, onNVIDIA bool
}

func rows() []row {
	var all []row
	for line := range strings.Lines(table) {
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(line)
		if len(words) > 2 && strings.ContainsAny(words[1], "<=>") {
			all = append(all, row{words[0], words[2:], words[1] != ">", words[1] != "<"})
			continue
		}
		for _, stem := range words {
			all = append(all, row{"hip" + stem, []string{"cuda" + stem}, true, true})
		}
	}
	return all
}

// headers returns the text of each header by its path.
func headers() map[string]string {
	var hip, cuda strings.Builder
	for _, r := range rows() {
		if r.onNVIDIA {
			fmt.Fprintf(&hip, "#define %s %s\n", r.hip, r.cuda[0])
		}
		if !r.onCPU {
			continue
		}
		for _, name := range r.cuda {
			if call, ok := strings.CutSuffix(name, "()"); ok {
				fmt.Fprintf(&cuda, "#define %s(...) ((CUresult)%s(__VA_ARGS__))\n", call, r.hip)
			} else {
				fmt.Fprintf(&cuda, "#define %s %s\n", name, r.hip)
			}
		}
	}
	return map[string]string{hipHeader: preamble + hip.String(), cudaHeader: preamble + cuda.String()}
}

func main() {
	for path, text := range headers() {
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}
