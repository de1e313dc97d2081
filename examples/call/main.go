// Command call calls one function of a shared library that may crash:
//
//	call LIBRARY SYMBOL
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/hiploader/hiploader/host"
)

func main() {
	host.Main()
	if len(os.Args) != 3 {
		log.Fatal("usage: call LIBRARY SYMBOL")
	}
	config := host.Config{Checked: true, Timeout: 5 * time.Second}
	step := host.RunCall(context.Background(), config, host.Call{Path: os.Args[1], Symbol: os.Args[2]})
	fmt.Printf("%s: %s\n%s", step.Status, step.Message, step.Output)
}
