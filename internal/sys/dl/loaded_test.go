package dl

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHoldLoadsNothing(t *testing.T) {
	const soname = "libresolv.so.2" // part of every glibc, and not of this program
	_, err := Hold(soname)
	require.Error(t, err)

	opened, err := Open(soname, Lazy)
	require.NoError(t, err)
	path := opened.LinkMap().Path()
	held, err := Hold(soname)
	require.NoError(t, err)
	assert.Equal(t, opened.Handle, held.Handle)
	_, err = Hold("libresolv.so.999")
	assert.Error(t, err)

	require.NoError(t, opened.Close())
	assert.True(t, IsLoaded(path))
	require.NoError(t, held.Close())
	assert.False(t, IsLoaded(path))
}
