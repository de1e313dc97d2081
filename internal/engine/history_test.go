package engine

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hiploader/hiploader/internal/engine/argument"
)

func TestAProcessKeepsLittleOfAStream(t *testing.T) {
	fill := func(digest func(i int) string) *pooled {
		p := &pooled{}
		for room := true; room; {
			room = p.remember(&Check{Code: Launch{}, Digest: digest(len(p.history))})
		}
		return p
	}
	alike := fill(func(int) string { return "same" }).history
	assert.Len(t, alike, maxHistory)
	assert.Same(t, alike[0], alike[maxHistory-1])
	assert.Len(t, fill(strconv.Itoa).history, maxHistoryBytes/bytesPerCheck)
	assert.Len(t, fill(func(int) string { return "" }).history, maxHistory)
}

func TestAProcessKeepsNoResultsOfAReference(t *testing.T) {
	p, check := &pooled{}, &Check{Args: argument.List{Wanted: argument.NewResults(0)}}
	p.remember(check)
	assert.Nil(t, p.history[0].Args.Wanted)
	assert.NotNil(t, check.Args.Wanted)
}
