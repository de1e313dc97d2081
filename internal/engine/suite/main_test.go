package suite_test

import (
	"testing"

	"github.com/hiploader/hiploader/host"
)

func TestMain(m *testing.M) {
	host.Main()
	defer host.Shutdown()
	m.Run()
}
