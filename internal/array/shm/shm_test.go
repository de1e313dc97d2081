package shm

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/internal/array"
)

func save(lease *Lease, name string, from array.Array) error {
	return lease.Use(name, from, func(bytes []byte) error { return from.Read(bytes, 0) })
}

func TestArraysStayInTheirPlace(t *testing.T) {
	memory := make(Memory, 8)
	lease, three := memory.Lease(), array.Of([]byte{1, 2, 3})
	require.NoError(t, save(lease, "shm:4:u8:3", three))
	assert.Equal(t, Memory{0, 0, 0, 0, 1, 2, 3, 0}, memory)

	assert.ErrorContains(t, save(lease, "shm:0:u8:2", three), "shape (3,)")
	for _, name := range []string{"shm:6:u8:3", "shm:0:f64:2", "shm:9223372036854775807:u8:1", "shm:99999999999999999999:u8:1"} {
		_, err := lease.Open(name)
		assert.ErrorContains(t, err, "outside", name)
	}
	_, err := Memory(nil).Lease().Open("shm:0:u8:1")
	assert.ErrorContains(t, err, "--shared-memory")
}

func TestOverlap(t *testing.T) {
	lease := make(Memory, 16).Lease()
	for name, want := range map[string]bool{
		"shm:4:f32:1": true, "shm:0:u8:5": true, "shm:7:u8:9": true, "shm:0:u8:16": true,
		"shm:0:u8:4": false, "shm:8:u8:1": false, "shm:5:u8:0": false, "shm:5:u8:99": false, "x.npy": false,
	} {
		assert.Equal(t, want, lease.Overlap("shm:4:u8:4", name), name)
	}
}

func TestAnEndedLeaseTouchesNothing(t *testing.T) {
	memory := Memory{7, 7, 7}
	lease, got := memory.Lease(), make([]byte, 2)
	a, err := lease.Open("shm:0:u8:3")
	require.NoError(t, err)
	require.NoError(t, a.Read(got, 1))
	assert.Equal(t, []byte{7, 7}, got)

	lease.End()
	require.NoError(t, a.Read(got, 1))
	assert.Equal(t, []byte{0, 0}, got)
	require.NoError(t, save(lease, "shm:0:u8:3", array.Of([]byte{1, 2, 3})))
	assert.Equal(t, Memory{7, 7, 7}, memory)
}
