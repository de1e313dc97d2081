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
	os.Args = []string{"call", "/no/such/library.so", "selfTest"}
	main()
	// Output:
	// error: /no/such/library.so: cannot open shared object file: No such file or directory
}
