package shared

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hiploader/hiploader/hip"
)

func TestAProvidersMistakesAreNamed(t *testing.T) {
	run := func(context.Context, *hip.Device, *hip.Module) error { return nil }
	for message, provider := range map[string]Provider{
		"provider has no Name":     {},
		"check 1 has no Name":      {Name: "p", Checks: []Check{{Run: run}}},
		`two checks are named "a"`: {Name: "p", Checks: []Check{{Name: "a", Run: run}, {Name: "a", Run: run}}},
		"either Run or Library":    {Name: "p", Checks: []Check{{Name: "a"}}},
		"has no Symbol":            {Name: "p", Checks: []Check{{Name: "a", Library: &Library{}}}},
	} {
		_, err := provider.describe()
		assert.ErrorContains(t, err, message)
	}
}
