package lazyload

import (
	"testing"

	"github.com/hiploader/hiploader/host/plugintest"
)

func TestMain(m *testing.M) { plugintest.Main(m, Provider()) }

func TestChecks(t *testing.T) { plugintest.Run(t) }
