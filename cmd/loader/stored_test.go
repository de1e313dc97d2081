package main

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/host/report"
)

// testdata/schema1 holds a plugin.toml with every key of the first release, and the
// report that the release wrote for it. Never change either: they stand for users' files.
func TestStoredFilesOpenWhole(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/schema1")))
	text, err := os.ReadFile(dir + "/report.json")
	require.NoError(t, err)
	stored, err := report.Read(bytes.NewReader(text))
	require.NoError(t, err)
	var again strings.Builder
	require.NoError(t, stored.WriteJSON(&again))
	assert.JSONEq(t, string(text), again.String(), "no field of the report is lost")

	output := run(t, dir, append(os.Environ(), "LOADER_CACHE="+t.TempDir()), "bash", "-c", "loader run --plugin suite --json; true")
	today, err := report.Read(strings.NewReader(output))
	require.NoError(t, err)
	assert.Equal(t, stored.Suite.ID, today.Suite.ID, "stored shards still merge with new ones")
	require.Len(t, today.Steps, len(stored.Steps))
	for i, was := range stored.Steps {
		now := today.Steps[i]
		if now.Mismatch != nil {
			now.Mismatch.Where = "" // the release did not say
		}
		assert.Equal(t, []any{was.Name, was.Status, was.Returned, was.Mismatch, was.Saved}, []any{now.Name, now.Status, now.Returned, now.Mismatch, now.Saved}, now.Message)
	}
}
