package main

import (
	"os"
	"testing"

	"github.com/hiploader/hiploader/host"
)

func TestMain(m *testing.M) {
	host.Main()
	m.Run()
}

func Example() {
	os.Args = []string{"reference", "../candidates"}
	main()
	// Output:
	// candidates/copying.cu error
	// candidates/faulting.cu fault
	// candidates/honest.cu pass
	// candidates/replaying.cu fail
	// candidates/wrong.cu fail
	// fastest: candidates/honest.cu
}
