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
	// 5 threads: out-of-bounds
	// 4 threads: [0 1 2 3]
}
