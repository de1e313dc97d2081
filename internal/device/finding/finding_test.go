package finding

import (
	"encoding/binary"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
)

const text = `// __global__ void pairs(float* a, float* b, int c) {}
template <int N> __global__ void __launch_bounds__(256) pairs(const float* __restrict__ in, /* sums, */ float out[], int n) {
  __shared__ unsigned int tile[4][8], bins[32];
  out[i] = in[i] + in[i + 1];
}`

const in, out, other, freed, host = 1 << 40, 2 << 40, 3 << 40, 4 << 40, 5 << 40

func launchOf(source string, first, second uint64) Launch {
	pointer := func(offset int) codeobject.Param {
		return codeobject.Param{Offset: offset, Type: codeobject.Type{Kind: codeobject.Pointer, Size: 8}, Elem: codeobject.Type{Size: 4, Spelling: "const float"}}
	}
	kernel := &Kernel{ReadSource: func(string) string { return source }}
	kernel.Label, kernel.Params = "ns::pairs<2>", []codeobject.Param{pointer(0), pointer(8), {Offset: 16, Type: codeobject.Type{Kind: codeobject.Int, Size: 4}}}
	args := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, first), second)
	return Launch{Kernel: kernel, Args: append(args, 0, 0, 0, 0), Buffers: func() []Buffer {
		return []Buffer{{Base: in, Bytes: 4000}, {Base: out, Bytes: 4002}, {Base: other, Bytes: 64}, {Base: freed, Bytes: 64, Freed: true}}
	}, PlaceOf: func(base uint64) string { return map[uint64]string{other: "main.cu:9"}[base] }}
}

var at = driver.Access{Op: driver.Read, File: "/work/pairs.hip", Line: 4, Block: driver.Dim3{X: 3}, Thread: driver.Dim3{X: 231}}

const place = ", at pairs.hip:4, block 3, thread 231"

func explain(l Launch, f driver.Finding) *driver.Fault {
	fault := &driver.Fault{Finding: &f}
	l.Explain(fault)
	return fault
}

func TestBadAddresses(t *testing.T) {
	for want, c := range map[string]struct {
		first, address uint64
		bytes          int
	}{
		"read of in[1000], 1 past its 1,000 floats":                                  {in, in + 4000, 4},
		"read of in[-100000000], 100,000,000 before its 1,000 floats":                {in, in - 4e8, 4},
		"16-byte read of in[998], 2 past its 1,000 floats":                           {in, in + 3992, 16},
		"read of in[990], 1 past the 1,000 floats of its buffer":                     {in + 40, in + 4000, 4},
		"read of out[1000], 2 past its 4,002 bytes":                                  {in, out + 4000, 4},
		"4-byte read at offset 64 of the buffer from main.cu:9, 4 past its 64 bytes": {in, other + 64, 4},
		"read of in[2], which has been freed":                                        {freed, freed + 8, 4},
		"read of in[2], through a null pointer":                                      {0, 8, 4},
		"read of in[2], which is not in device memory":                               {host, host + 8, 4},
		"4-byte read of address 0x8, through a null pointer":                         {in, 8, 4},
		"4-byte read of address 0xfffffffffffffffc, which is not in device memory":   {in, math.MaxUint64 - 3, 4},
	} {
		fault := explain(launchOf(text, c.first, out), driver.Finding{Kind: driver.BadAddress, Access: at, Address: c.address, Bytes: c.bytes})
		assert.Equal(t, want+place, fault.Message)
		assert.Equal(t, driver.OutOfBounds, fault.Kind)
		assert.Equal(t, []driver.SourceLine{{File: "/work/pairs.hip", Line: 4, Text: "out[i] = in[i] + in[i + 1];"}}, fault.Source)
	}
}

func TestAFarAccessIsNotPutDownToABufferThatTheKernelWasNotGiven(t *testing.T) {
	fault := explain(launchOf(text, 0, 0), driver.Finding{Kind: driver.BadAddress, Access: at, Address: freed + 1<<30, Bytes: 4})
	assert.Contains(t, fault.Message, "which is not in device memory")
}

func TestWithoutSource(t *testing.T) {
	access := driver.Access{Op: driver.Write, Thread: driver.Dim3{X: 1, Y: 2}}
	fault := explain(launchOf("", in, out), driver.Finding{Kind: driver.BadAddress, Access: access, Address: in + 4000, Bytes: 4})
	assert.Equal(t, "write of element 1000 of argument 1, 1 past its 1,000 floats, in block 0, thread (1,2)", fault.Message)
	assert.Empty(t, fault.Source)
}

func TestOtherKinds(t *testing.T) {
	earlier := driver.Access{Op: driver.Write, File: at.File, Line: 3, Block: at.Block}
	shared := func(kind driver.FindingKind, name string, offset uint64) driver.Finding {
		return driver.Finding{Kind: kind, Access: at, Other: &earlier, Space: driver.SharedSpace, Address: 1024 + offset, Bytes: 4, Object: driver.Object{Name: name, Base: 1024, Bytes: 128}}
	}
	for want, f := range map[string]driver.Finding{
		"out-of-bounds: read of bins[32], 1 past its 32 unsigned ints in shared memory" + place:                        shared(driver.BadAddress, "_ZZ5pairsPKfPfiE4bins", 128),
		"out-of-bounds: read of element 32 of tile, 1 past its 32 unsigned ints in shared memory" + place:              shared(driver.BadAddress, "tile", 128),
		"out-of-bounds: 4-byte read at offset 128 of the dynamic array, 4 past its 128 bytes in shared memory" + place: shared(driver.BadAddress, "", 128),
		"race: read of bins[1] in shared memory" + place + ", races with the write at pairs.hip:3, block 3, thread 0":  shared(driver.DataRace, "bins", 4),
		"device-error: misaligned 16-byte read of in[6], whose address is no multiple of 16" + place:                   {Kind: driver.Misaligned, Access: at, Address: in + 24, Bytes: 16},
		"device-assert: assertion `n > 0` failed" + place:                                                              {Kind: driver.FailedAssertion, Access: at, Detail: "n >\n0"},
		"device-error: trap" + place: {Kind: driver.Trap, Access: at},
	} {
		assert.Equal(t, want, explain(launchOf(text, in, out), f).Error())
	}
}

func TestNotesAreGivenOnce(t *testing.T) {
	l := launchOf(text, in, out)
	findings := []driver.Finding{{Kind: driver.PoisonRead, Access: at, Address: in + 8, Bytes: 4}, {Kind: "unknown"}}
	require.Nil(t, FirstFault(findings))
	notes := l.Notes(findings)
	require.Len(t, notes, 1)
	assert.Equal(t, driver.UninitializedRead, notes[0].Kind)
	assert.Equal(t, "ns::pairs<2>: read of in[2], which nothing has written"+place, notes[0].Message)
	assert.Empty(t, l.Notes(findings))
}

// FuzzRecords gives what a spoilt plugin could send.
func FuzzRecords(f *testing.F) {
	f.Add(text, "bins", uint64(in), -1, -4, math.MinInt, 4)
	f.Add("__global__ void pairs(,,){", "(", uint64(math.MaxUint64), math.MaxInt, 0, 3, -1)
	f.Fuzz(func(t *testing.T, source, name string, address uint64, bytes, elementBytes, objectBytes, line int) {
		for kind := range faultKinds {
			for _, object := range []driver.Object{{}, {Name: name, Bytes: objectBytes, ElementBytes: elementBytes}} {
				access := driver.Access{Op: driver.Op(name), File: name, Line: line}
				fault := explain(launchOf(source, in, address), driver.Finding{Kind: kind, Access: access, Address: address, Bytes: bytes, Object: object, Detail: name})
				assert.NotContains(t, fault.Message, "\n")
			}
		}
	})
}
