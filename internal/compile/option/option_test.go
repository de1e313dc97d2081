package option

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSplit(t *testing.T) {
	options, err := Split([]string{"-DA=1 2", "-I", "my dir", "-I /x", "--std c++20", "--gpu-architecture=sm_90", "", "-lm", "-lineinfo", "--ftz=true"})
	require.NoError(t, err)
	assert.Equal(t, []Option{
		{"-D", "A=1 2"}, {"-I", "my dir"}, {"-I", "/x"}, {"-std", "c++20"}, {Arch, "sm_90"}, {"-l", "m"}, {"-lineinfo", ""}, {"--ftz=true", ""},
	}, options)

	for _, word := range []string{"-I", "-std="} {
		_, err = Split([]string{word})
		assert.ErrorContains(t, err, word+" needs a value")
	}
}
