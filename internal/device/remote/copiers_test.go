package remote

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestACopierEndsWhenAnotherTakesItsJob(t *testing.T) {
	var p copiers
	p.init(false)
	p.idle.Add(-1) // a job is promised to the copier as soon as it is idle
	next := make(chan func(), 1)
	go func() { next <- p.next() }()
	require.Never(t, func() bool { return len(next) > 0 }, 50*time.Millisecond, time.Millisecond)
	p.idle.Add(1) // another becomes idle, and takes that job
	require.Eventually(t, func() bool { return len(next) > 0 }, time.Minute, time.Millisecond)
	assert.Nil(t, <-next)
	assert.Zero(t, p.idle.Load())
}
