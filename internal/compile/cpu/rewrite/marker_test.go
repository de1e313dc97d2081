package rewrite

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseMarker(t *testing.T) {
	for line, want := range map[string]struct {
		unnested string
		system   bool
	}{
		`# 7 "a 3.h" 1`:           {`# 7 "a 3.h"`, false},
		`# 12 "a\" 3" 2` + "\r\n": {`# 12 "a\" 3"`, false},
		`#0 "" 2 3 4` + "\n":      {`# 0 "" 3 4`, true},
	} {
		marker, ok := ParseMarker(line)
		require.True(t, ok, line)
		assert.Equal(t, want.unnested+"\n", marker.Unnested())
		assert.Equal(t, want.system, marker.IsSystem(), line)
	}
	for _, line := range []string{"", "#", "# 1", `# 1 "`, `#ident "x"`, `#pragma message "x"`, `1 "x"`} {
		_, ok := ParseMarker(line)
		assert.False(t, ok, line)
	}
}
