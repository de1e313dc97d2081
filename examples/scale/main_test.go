package main

import (
	"testing"

	"github.com/hiploader/hiploader/host"
)

func TestMain(m *testing.M) {
	host.Main()
	m.Run()
}

func Example() {
	main()
	// Output:
	// [2 4 6]
}
