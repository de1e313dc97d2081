package argument

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWhatAReferenceWithNoFillStartsWith(t *testing.T) {
	for _, c := range []struct{ reference, candidate, fill string }{
		{"i32:4", "i32:4,fill=random", "random"},
		{"i32:4", "i32:4,fill=0,want=ref", "0"},
		{"f32:4", "f32:4,fill=1,want=ref", "1"},
		{"f32:4", "f32:4,fill=0", "0"},
		{"f32:4", "f32:4,fill=0,want=ref", ""},
		{"f64:4", "f32:4,fill=-inf,want=ref", ""},
		{"i32:4", "i32:9,fill=0", ""},
	} {
		args, err := Parse([]string{c.reference, c.candidate}, "")
		require.NoError(t, err)
		paired, err := List{Args: args[:1]}.WithInputsOf(&List{Args: args[1:]})
		require.NoError(t, err)
		require.Equal(t, c.fill, paired.Args[0].fill, c)
	}
}
