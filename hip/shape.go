package hip

import (
	"context"
	"fmt"
	"math"

	"github.com/hiploader/hiploader/hip/driver"
)

// Shape is how a kernel is launched: what HIP writes between <<< and >>>.
type Shape struct {
	Grid, Block Dim3
	// SharedBytes is the size of the kernel's extern __shared__ array.
	SharedBytes int
	// Stream is nil for the default stream.
	Stream *Stream
	// Cooperative allows a barrier across the grid, which must then fit [Kernel.Occupancy].
	Cooperative bool
}

// Over returns a one-dimensional shape with at least n threads, in blocks of blockSize.
func Over(n, blockSize int) Shape {
	// A number that is out of range becomes an extent that Launch refuses, and does not wrap round.
	extent := func(n int) Dim3 { return Dim3{X: uint32(min(max(n, 0), math.MaxUint32))} }
	return Shape{Grid: extent((n + blockSize - 1) / max(blockSize, 1)), Block: extent(blockSize)}
}

// On is the same shape on another stream.
func (s Shape) On(stream *Stream) Shape {
	s.Stream = stream
	return s
}

func filled(d Dim3) Dim3 { return Dim3{X: d.X, Y: max(d.Y, 1), Z: max(d.Z, 1)} }

func within(d, limit Dim3) bool {
	return d.X > 0 && d.X <= limit.X && d.Y <= limit.Y && d.Z <= limit.Z
}

func volume(d Dim3) int { return int(d.X) * int(d.Y) * int(d.Z) }

func spellDim3(d Dim3) string { return fmt.Sprintf("%d,%d,%d", d.X, d.Y, d.Z) }

func (k *Kernel) maxThreads() int {
	if bound := k.description.MaxThreads; bound > 0 {
		return min(bound, k.function.MaxThreads)
	}
	return k.function.MaxThreads
}

func (k *Kernel) maxShared() int { return k.module.dev.info.MaxShared - k.function.StaticShared }

// applyShape checks a shape against the limits of the device and the kernel, and copies it to l.
func (k *Kernel) applyShape(c *connection, shape *Shape, l *driver.Launch) error {
	info, required := &k.module.dev.info, &k.description.RequiredBlock
	l.Grid, l.Block, l.SharedBytes = filled(shape.Grid), filled(shape.Block), uint32(shape.SharedBytes)
	switch {
	case !within(l.Grid, info.MaxGrid):
		return driver.Errorf(driver.InvalidConfiguration, "grid: expected from 1,1,1 to %s blocks, given %s", spellDim3(info.MaxGrid), spellDim3(l.Grid))
	case !within(l.Block, info.MaxBlock):
		return driver.Errorf(driver.InvalidConfiguration, "block: expected from 1,1,1 to %s threads, given %s", spellDim3(info.MaxBlock), spellDim3(l.Block))
	case required[0] != 0 && *required != [3]int{int(l.Block.X), int(l.Block.Y), int(l.Block.Z)}:
		return driver.Errorf(driver.InvalidConfiguration, "block: the kernel requires exactly %d,%d,%d threads, given %s", required[0], required[1], required[2], spellDim3(l.Block))
	case volume(l.Block) > k.maxThreads():
		return driver.Errorf(driver.InvalidConfiguration, "block: expected at most %d threads, given %d", k.maxThreads(), volume(l.Block))
	case info.Backend == AMD && uint64(l.Grid.X)*uint64(l.Block.X) > math.MaxUint32:
		return driver.Errorf(driver.InvalidConfiguration, "grid: expected under 2^32 threads along x, given %d blocks of %d", l.Grid.X, l.Block.X)
	case k.maxShared() < 0:
		return driver.Errorf(driver.InvalidValue, "static shared memory: expected at most %d bytes, given %d", info.MaxShared, info.MaxShared-k.maxShared())
	case shape.SharedBytes < 0 || shape.SharedBytes > k.maxShared():
		return driver.Errorf(driver.InvalidValue, "dynamic shared memory: expected at most %d bytes, given %d", k.maxShared(), shape.SharedBytes)
	case !shape.Cooperative:
		return nil
	case !info.Cooperative:
		return driver.Errorf(driver.NotSupported, "this device has no cooperative launch")
	}
	limit, err := k.occupancy(context.Background(), c, volume(l.Block), shape.SharedBytes)
	if err == nil && volume(l.Grid) > limit {
		return driver.Errorf(driver.CooperativeTooLarge, "cooperative grid: expected at most %d such blocks, given %d", limit, volume(l.Grid))
	}
	return err
}
