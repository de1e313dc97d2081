package cpu_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/codeobject"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/device/cpu"
	"github.com/hiploader/hiploader/internal/sys/dl"
	"github.com/hiploader/hiploader/internal/sys/isa"
	"github.com/hiploader/hiploader/internal/sys/procfs"
)

var image = sync.OnceValues(func() ([]byte, error) {
	source, err := os.ReadFile("testdata/kernels.hip")
	if err != nil {
		return nil, err
	}
	output, err := compile.Toolchain{}.Program(context.Background(), driver.Target{Backend: driver.CPU}, driver.Program{Source: string(source), File: "kernels.hip"})
	return output.Image, err
})

// rig is a device with the test kernels, which all take the same ints.
type rig struct {
	driver.Native
	t      testing.TB
	image  []byte
	module driver.Module
	stream driver.Stream
	memory driver.HostMemory
}

func newRig(t testing.TB) *rig {
	r := &rig{t: t}
	var err error
	r.image, err = image()
	require.NoError(t, err)
	r.Native, err = cpu.Open(driver.Selection{})
	require.NoError(t, err)
	r.module, err = r.Load(t.Context(), r.image)
	require.NoError(t, err)
	r.stream, err = r.NewStream()
	require.NoError(t, err)
	r.memory, err = r.AllocHost(t.Context(), 1<<20)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, errors.Join(r.Close(), r.FreeHost(r.memory))) })
	return r
}

func (r *rig) word(i int) *atomic.Int32 {
	return dl.Pointer[atomic.Int32](uintptr(r.memory.Ptr) + uintptr(4*i))
}

func (r *rig) launch(name string, blocks, threads uint32) *driver.Launch {
	f := &driver.Function{Name: name, Label: name}
	require.NoError(r.t, r.Resolve(r.t.Context(), r.module, f))
	return &driver.Launch{
		Function: f, Stream: r.stream, Grid: driver.Dim3{X: blocks, Y: 1, Z: 1}, Block: driver.Dim3{X: threads, Y: 1, Z: 1},
		Args: binary.LittleEndian.AppendUint64(nil, uint64(r.memory.Ptr)),
	}
}

func (r *rig) run(l *driver.Launch) error {
	if err := r.Launch(l); err != nil {
		return err
	}
	return r.Wait(r.t.Context(), r.stream)
}

func TestEveryThreadRunsOnce(t *testing.T) {
	for _, name := range []string{"count", "count_around_a_barrier"} {
		r := newRig(t)
		l := r.launch(name, 0, 0)
		l.Grid, l.Block = driver.Dim3{X: 7, Y: 11, Z: 13}, driver.Dim3{X: 5, Y: 3, Z: 7}
		require.NoError(t, r.run(l))
		const threads = 7 * 11 * 13 * 5 * 3 * 7
		assert.True(t, bytes.Equal(bytes.Repeat([]byte{1, 0, 0, 0}, threads), r.memory.Bytes[:4*threads]), name)
		assert.Zero(t, r.word(threads).Load())
	}
}

func TestAllResidentBlocksMeet(t *testing.T) {
	for name, cooperative := range map[string]bool{"grid_rounds": true, "home_made_barrier": false} {
		r := newRig(t)
		l := r.launch(name, 0, 96)
		perCore, err := r.Occupancy(t.Context(), l.Function, 96, 0)
		require.NoError(t, err)
		l.Grid.X, l.Cooperative = uint32(perCore*r.Info().Multiprocessors), cooperative
		require.NoError(t, r.run(l))
		assert.EqualValues(t, l.Grid.X, r.word(1).Load(), name)
	}
}

func TestFaultsSayWhatAndWhere(t *testing.T) {
	for _, c := range []struct {
		kernel      string
		cooperative bool
		kind        driver.FaultKind
		message     string
	}{
		{"asserts", false, driver.DeviceAssert, `threadIdx.x != 5.* kernels.hip:\d+, in kernel asserts, block \(2,0,0\), thread \(5,0,0\)`},
		{"traps", false, driver.DeviceError, `trap at kernels.hip:\d+, in kernel traps`},
		{"two_barriers", false, driver.BarrierDivergence, `waits at kernels.hip:\d+, but other threads of the block wait at kernels.hip:\d+`},
		{"barrier_in_a_helper", false, driver.BarrierDivergence, `kernels.hip:\d+`},
		{"warp_against_barrier", false, driver.BarrierDivergence, `warp operation`},
		{"grid_rounds", false, driver.DeviceError, `needs a cooperative launch`},
		{"one_block_leaves", true, driver.BarrierDivergence, `other blocks have ended`},
		{"asserts_before_the_grid_meets", true, driver.DeviceAssert, `block \(1,0,0\)`},
	} {
		t.Run(c.kernel, func(t *testing.T) {
			r := newRig(t)
			l := r.launch(c.kernel, 3, 64)
			l.Cooperative = c.cooperative
			require.NoError(t, r.Launch(l))
			_ = r.Signal(r.stream, r.memory.Ptr+400, 1) // fails if the kernel already has
			var fault *driver.Fault
			require.ErrorAs(t, r.Wait(t.Context(), r.stream), &fault)
			assert.Equal(t, c.kind, fault.Kind)
			assert.Regexp(t, c.message, fault.Message)
			assert.Zero(t, r.word(100).Load())
			assert.ErrorIs(t, r.Launch(l), fault)
		})
	}
}

func TestWorkBehindARunningKernelKeepsItsOrder(t *testing.T) {
	r := newRig(t)
	event, err := r.NewEvent()
	require.NoError(t, err)
	require.NoError(t, errors.Join(
		r.Launch(r.launch("waits_for_the_host", 1, 1)),
		r.Fill(r.stream, r.memory.Ptr, 0, 4),
		r.LaunchAll([]driver.Launch{*r.launch("count", 1, 1)}),
		r.Copy(r.stream, r.memory.Ptr+4, r.memory.Ptr, 4),
		r.Signal(r.stream, r.memory.Ptr+8, 9),
		r.Record(event, r.stream),
	))
	soon, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond)
	defer cancel()
	require.ErrorIs(t, r.WaitEvent(soon, event), context.DeadlineExceeded)
	assert.Zero(t, r.word(2).Load())

	r.word(0).Store(100)
	require.NoError(t, r.WaitEvent(t.Context(), event))
	assert.EqualValues(t, 1, r.word(1).Load())
	assert.EqualValues(t, 9, r.word(2).Load())
}

func TestInterruptEndsAWait(t *testing.T) {
	r := newRig(t)
	require.NoError(t, r.Launch(r.launch("waits_for_the_host", 1, 1)))
	time.AfterFunc(time.Millisecond, func() { r.Native.(driver.Interrupter).Interrupt(context.Canceled) })
	var fault *driver.Fault
	require.ErrorAs(t, r.Wait(t.Context(), r.stream), &fault)
	assert.Equal(t, driver.Timeout, fault.Kind)
}

func TestATimeoutSaysThatBlocksHaveNotStarted(t *testing.T) {
	r := newRig(t)
	require.NoError(t, r.Launch(r.launch("home_made_barrier", uint32(100*r.Info().Multiprocessors), 1)))
	go func() {
		assert.Eventually(t, cpu.Stalled.Load, 15*time.Second, 10*time.Millisecond)
		r.Native.(driver.Interrupter).Interrupt(context.DeadlineExceeded)
	}()
	assert.ErrorContains(t, r.Wait(t.Context(), r.stream), "waiting for one that has not started")
}

func TestLaunchAllRunsAtOnceAndAllocatesNothing(t *testing.T) {
	r := newRig(t)
	launches := []driver.Launch{*r.launch("count", 1, 1)}
	assert.Zero(t, testing.AllocsPerRun(99, func() { _ = r.LaunchAll(launches) }))
	assert.EqualValues(t, 100, r.word(0).Load())
}

func TestFencesAreUnmapped(t *testing.T) {
	r := newRig(t)
	size := r.Info().FenceBytes
	p, err := r.AllocFenced(t.Context(), size)
	require.NoError(t, err)
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	around := dl.Bytes(uintptr(p)-1, size+2)
	clear(around[1 : size+1])
	assert.Panics(t, func() { around[0] = 1 })
	assert.Panics(t, func() { around[size+1] = 1 })

	_, err = r.Alloc(t.Context(), 1<<50)
	assert.ErrorIs(t, err, driver.OutOfMemory)
}

func mapPageAt(p driver.Ptr) error {
	_, err := unix.MmapPtr(-1, 0, unsafe.Pointer(dl.Pointer[byte](uintptr(p))), 1, unix.PROT_READ, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_FIXED_NOREPLACE)
	return err
}

func TestFreedAddressesStayReservedWithinLimits(t *testing.T) {
	r := newRig(t)
	page := r.Info().FenceBytes
	_, err := r.AllocFenced(t.Context(), page) // checked mode makes unfenced buffers only beside fenced ones
	require.NoError(t, err)
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	for _, c := range []struct {
		alloc        func(context.Context, int) (driver.Ptr, error)
		bytes, frees int
	}{{r.AllocFenced, page, 10_000}, {r.AllocFenced, 128 << 20, 2000}, {r.Alloc, page, 10_000}} {
		addresses := map[driver.Ptr]bool{}
		for range c.frees {
			p, err := c.alloc(t.Context(), c.bytes)
			require.NoError(t, err)
			require.NoError(t, r.Free(p))
			addresses[p] = true
			require.ErrorIs(t, mapPageAt(p), unix.EEXIST)
			require.Panics(t, func() { dl.Bytes(uintptr(p), c.bytes)[c.bytes-1] = 1 })
		}
		assert.Less(t, len(addresses), c.frees/2, "old addresses are recycled")
	}
}

func TestALargeFreedBufferOutlastsTheNextAllocation(t *testing.T) {
	r := newRig(t)
	p, err := r.AllocFenced(t.Context(), 256<<20)
	require.NoError(t, err)
	require.NoError(t, r.Free(p))
	_, err = r.AllocFenced(t.Context(), r.Info().FenceBytes)
	require.NoError(t, err)
	assert.ErrorIs(t, mapPageAt(p), unix.EEXIST)
}

func TestFreedAddressesAreReleasedBeforeAnAllocationFails(t *testing.T) {
	const size = 1 << 30
	r := newRig(t)
	mapped := procfs.ReadTable("/proc/self/status").Number("VmSize")
	require.Positive(t, mapped)
	var limit unix.Rlimit
	require.NoError(t, unix.Getrlimit(unix.RLIMIT_AS, &limit))
	require.NoError(t, unix.Setrlimit(unix.RLIMIT_AS, &unix.Rlimit{Cur: uint64(mapped + size*3/2), Max: limit.Max}))
	defer func() { assert.NoError(t, unix.Setrlimit(unix.RLIMIT_AS, &limit)) }()
	for range 3 {
		p, err := r.AllocFenced(t.Context(), size)
		require.NoError(t, err)
		require.NoError(t, r.Free(p))
	}
}

func TestFreesInRandomOrderStayUnderTheLimitOnMappings(t *testing.T) {
	r := newRig(t)
	buffers := make([]driver.Ptr, 300_000)
	var err error
	for i := range buffers {
		buffers[i], err = r.Alloc(t.Context(), 256)
		require.NoError(t, err)
	}
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(buffers), func(i, j int) { buffers[i], buffers[j] = buffers[j], buffers[i] })
	require.NoError(t, r.Free(buffers[0]))
	again, err := r.Alloc(t.Context(), 256)
	require.NoError(t, err)
	assert.Equal(t, buffers[0], again)
	for _, p := range buffers {
		require.NoError(t, r.Free(p))
	}
	mappings, err := os.ReadFile("/proc/self/maps")
	require.NoError(t, err)
	assert.Less(t, bytes.Count(mappings, []byte("\n")), 3000)
}

func TestModulesAreApartAndLeaveNothing(t *testing.T) {
	r := newRig(t)
	descriptors := func() int {
		entries, err := os.ReadDir("/proc/self/fd")
		require.NoError(t, err)
		return len(entries)
	}
	require.NoError(t, r.run(r.launch("counts_its_calls", 1, 1)))
	before := descriptors()
	for range 300 {
		var err error
		r.module, err = r.Load(t.Context(), r.image)
		require.NoError(t, err)
		require.NoError(t, r.run(r.launch("counts_its_calls", 1, 1)))
		require.EqualValues(t, 1, r.word(0).Load())
		require.NoError(t, r.Unload(t.Context(), r.module))
	}
	assert.LessOrEqual(t, descriptors(), before)
}

func TestCodeForAnotherMachineOrReleaseIsRefused(t *testing.T) {
	r := newRig(t)
	arch := isa.Best().Name
	for _, c := range []struct {
		old, changed string
		code         driver.Code
		message      string
	}{
		{`"arch":"` + arch, `"arch":"` + arch[:len(arch)-1] + "9", driver.NoBinaryForDevice, "but this processor is " + arch},
		{`"warp_size":32`, `"warp_size":64`, driver.NoBinaryForDevice, "warp size 64"},
		{`"version":1`, `"version":9`, driver.InvalidImage, "version 9"},
	} {
		changed := bytes.Replace(r.image, []byte(c.old), []byte(c.changed), 1)
		_, err := r.Load(t.Context(), changed)
		assert.ErrorIs(t, err, c.code)
		assert.ErrorContains(t, err, c.message)
		if file, err := codeobject.Read(changed); err == nil {
			_, err = file.For(r.Info().Target)
			assert.ErrorIs(t, err, c.code)
		}
	}
	_, err := r.Load(t.Context(), r.image[:len(r.image)-1])
	assert.ErrorIs(t, err, driver.InvalidImage)
}

func TestImageTellsItsOwnSize(t *testing.T) {
	r := newRig(t)
	size, err := codeobject.ImageSize(func(n int) []byte { return r.image[:n] })
	require.NoError(t, err)
	assert.Len(t, r.image, size)
}

func BenchmarkLaunchAll(b *testing.B) {
	r := newRig(b)
	launches := []driver.Launch{*r.launch("count", 1, 1)}
	for b.Loop() {
		_ = r.LaunchAll(launches)
	}
}

func BenchmarkLoadLaunchUnload(b *testing.B) {
	r := newRig(b)
	for b.Loop() {
		r.module, _ = r.Load(b.Context(), r.image)
		require.NoError(b, errors.Join(r.run(r.launch("count_around_a_barrier", 4, 4)), r.Unload(b.Context(), r.module)))
	}
}

func BenchmarkCooperativeLaunch(b *testing.B) {
	r := newRig(b)
	l := r.launch("grid_rounds", 8*uint32(r.Info().Multiprocessors), 32)
	l.Cooperative = true
	for b.Loop() {
		require.NoError(b, r.run(l))
	}
}
