package main

import (
	"testing"

	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/plugins/vectoradd"
)

func TestMain(m *testing.M) {
	host.Main(vectoradd.Provider())
	m.Run()
}

func Example() {
	main()
	// Output:
	// vector add: pass
	// [2 4 6]
}
