// Command reference judges and times every candidate in a folder against a reference:
//
//	reference examples/candidates
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/hiploader/hiploader/host"
)

func main() {
	host.Main()
	if len(os.Args) != 2 {
		log.Fatal("usage: reference FOLDER")
	}
	if err := os.Chdir(os.Args[1]); err != nil {
		log.Fatal(err)
	}
	result, err := host.RunChecks(context.Background(), host.Config{Checked: true}, host.Check{
		"source":    "candidates/*.cu",
		"symbol":    "solve",
		"args":      []string{"f32:250x256,fill=normal", "f32:250x256,want=ref", "250", "256"},
		"reference": "plain.cu",
		"repeat":    5,
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, step := range result.Steps {
		fmt.Println(step.Name, step.Status)
	}
	for _, ranking := range result.Rankings() {
		fmt.Println("fastest:", ranking.Places[0].Name)
	}
}
