package serve

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/engine/manifest"
)

func TestEachBadLineGetsOneError(t *testing.T) {
	cases := []struct{ line, id, message string }{
		{"\uFEFF" + `{"id": "marked"}` + "\r", `"marked"`, "no file"},
		{`not JSON`, "null", "does not start with {"},
		{`[1]`, "null", "does not start with {"},
		{`{"id": 1, "code": "cut`, "1", "not one JSON object"},
		{`{"id": 2`, "2", "not one JSON object"},
		{`{"id": 3} {"id": 4}`, "3", "more follows"},
		{`{"code": "x"}`, "null", `no "id"`},
		{`{"id": 5, "grid": 1, "grid": 2}`, "5", "twice"},
		{`{"id": 18446744073709551617, "kernal": "k"}`, "18446744073709551617", `did you mean "kernel"`},
		{`{"id": [6], "code": "x", "source": "k.cu"}`, "[6]", "both given"},
		{`{"id": 7, "code": "x", "no-sandbox": true}`, "7", "cannot loosen"},
		{`{"id": 8, "code": "` + strings.Repeat("x", maxLineBytes) + `"}`, "8", "longer than 16 MiB"},
		{`{"id": 9, "args": ` + strings.Repeat("[", 100_000), "9", "depth"},
		{`{"id": 10, "code": "\u0000"}`, "10", "NUL"},
		{`{"id": 11, "code": "x", "filename": "k.so"}`, "11", "ends in .cu"},
	}
	var lines []string
	for _, c := range cases {
		lines = append(lines, " ", c.line)
	}
	var out strings.Builder
	require.NoError(t, Serve(t.Context(), strings.NewReader(strings.Join(lines, "\n")), &out, Options{Checks: manifest.Request}))

	replies := strings.Split(strings.TrimSpace(out.String()), "\n")
	require.Len(t, replies, len(cases))
	for i, c := range cases {
		var got reply
		require.NoError(t, json.Unmarshal([]byte(replies[i]), &got))
		assert.Equal(t, c.id, string(got.ID))
		assert.Equal(t, report.Error, got.Status, c.id)
		assert.Contains(t, got.Message, c.message)
	}
}

func TestValuesKeepTheirDigits(t *testing.T) {
	_, keys, err := parseLine([]byte(`{"id": 0, "name": null, "args": [9007199254740993, 18446744073709551615, 1e999, 2.0, null], "set": {"a": 1}}`))
	require.NoError(t, err)
	assert.Equal(t, map[string]any{
		"args": []any{int64(9007199254740993), "18446744073709551615", "1e999", 2.0, "null"},
		"set":  map[string]any{"a": int64(1)},
	}, keys)
}

func TestASlowReaderHoldsUpTheInput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const lines = 4 * maxOpen
		in, input := io.Pipe()
		output, out := io.Pipe()
		written := make(chan int, lines)
		go func() {
			defer input.Close()
			for i := range lines {
				fmt.Fprintf(input, "{\"id\": %d}\n", i)
				written <- i
			}
		}()
		go func() { out.CloseWithError(Serve(context.Background(), in, out, Options{Checks: manifest.Request})) }()
		synctest.Wait()
		assert.InDelta(t, maxOpen, len(written), 2)

		replies, scanner := 0, bufio.NewScanner(output)
		for scanner.Scan() {
			replies++
		}
		require.NoError(t, scanner.Err())
		assert.Equal(t, lines, replies)
	})
}

func TestAClosedOutputEndsIt(t *testing.T) {
	in, input := io.Pipe()
	defer input.Close()
	output, out := io.Pipe()
	require.NoError(t, output.Close())
	go fmt.Fprintln(input, `{"id": 1}`)
	assert.ErrorIs(t, Serve(t.Context(), in, out, Options{Checks: manifest.Request}), io.ErrClosedPipe)
}
