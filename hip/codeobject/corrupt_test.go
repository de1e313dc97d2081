package codeobject_test

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
)

// survive reads any bytes, and uses the result as a caller would.
func survive(t *testing.T, data []byte) {
	_, _ = codeobject.ImageSize(func(n int) []byte { return data[:min(n, len(data))] })
	file, err := codeobject.Read(data)
	if err != nil {
		require.ErrorIs(t, err, driver.InvalidImage)
		return
	}
	for _, object := range file.Objects {
		_, _ = file.For(object.Target)
		for _, kernel := range object.Kernels {
			_, err := object.Kernel(kernel.Name)
			require.NoError(t, err)
			for _, param := range kernel.Params {
				require.True(t, param.Offset >= 0 && param.Size >= 0 && param.Offset+param.Size <= 1<<20)
			}
		}
	}
}

func allocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestDamagedFiles(t *testing.T) {
	for _, f := range formats() {
		t.Run(f.name, func(t *testing.T) {
			data, random := f.make(t), rand.New(rand.NewPCG(1, 2))
			// PTX that is cut between two declarations is still PTX.
			for size := len(data) - 1; size >= 0 && f.want != codeobject.FormatPTX; size -= 1 + size/20 {
				_, err := codeobject.Read(data[:size])
				require.ErrorIs(t, err, driver.InvalidImage, "cut to %d bytes", size)
			}
			for range 300 {
				damaged := bytes.Clone(data)
				for range 1 + random.IntN(4) {
					// Headers and tables lie at the two ends.
					at := random.IntN(min(len(data)-8, 1<<random.IntN(16)))
					if random.IntN(2) == 0 {
						at = len(data) - 8 - at
					}
					copy(damaged[at:at+1<<random.IntN(4)], binary.LittleEndian.AppendUint64(nil, random.Uint64()>>random.IntN(64)))
				}
				require.Less(t, allocatedBy(func() { survive(t, damaged) }), uint64(128<<20))
			}
		})
	}
}

func TestClaimsOfHugeSizesAreRefused(t *testing.T) {
	metadata := bytes.Clone(foreign(t, gfx942))
	kernels := bytes.Index(metadata, []byte("amdhsa.kernels")) + len("amdhsa.kernels")
	copy(metadata[kernels:], "\xdd\x7f\xff\xff\xff")
	for name, data := range map[string][]byte{
		"a bundle's count":        []byte("__CLANG_OFFLOAD_BUNDLE__\xff\xff\xff\xff\xff\xff\xff\x7f"),
		"a bomb":                  compress(t, make([]byte, 100<<20), 3, 1),
		"a count of kernels":      metadata,
		"the size of a parameter": []byte(".version 8.0 .target sm_90 .entry k(.param .b8 p[999999999999]) {}"),
	} {
		allocated := allocatedBy(func() {
			_, err := codeobject.Read(data)
			assert.ErrorIs(t, err, driver.InvalidImage, name)
		})
		assert.Less(t, allocated, uint64(8<<20), name)
	}
}

func FuzzRead(f *testing.F) {
	for _, format := range formats() {
		f.Add(format.make(f))
	}
	f.Fuzz(survive)
}
