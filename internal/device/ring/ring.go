// Package ring is the shared memory through which the host drives a device in a plugin process: a ring
// buffer that carries commands to the plugin, and slots that carry replies back.
package ring

import (
	"errors"
	"structs"
	"sync/atomic"
	"unsafe"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/sys/round"
)

// The layout: a Control, then the commands.
const (
	ControlBytes = 64 << 10
	queueBytes   = 64 << 20
	// Bytes is the size of it all. Only as much is touched as the backlog needs.
	Bytes = ControlBytes + queueBytes

	// Slots is how many replies can be awaited at once.
	Slots = 512
	// MaxPayload is the most bytes that can follow a Command.
	MaxPayload = 64 << 10

	// rewindAfter is where an empty queue starts again, so that it stays in cache.
	rewindAfter = 256 << 10
	// reserveBytes is kept for commands without a payload, so that a caller
	// can still reach its wait when launches and uploads have filled the queue.
	reserveBytes = 64 << 10
	commandBytes = uint64(unsafe.Sizeof(Command{}))
	magic        = 0x676e6972_64616f6c
)

// ErrCorrupt means that the shared memory holds something that neither side wrote.
var ErrCorrupt = errors.New("the memory shared with the plugin was overwritten")

// Op says what a Command does. The ring itself knows only of the one that rewinds it.
type Op uint16

const rewind Op = 1<<16 - 1

// Command is one request. Its Op gives the other fields their meaning.
type Command struct {
	_            structs.HostLayout
	Op           Op
	Slot         uint16
	payloadBytes uint32
	Stream       uint32
	Value        uint32
	A, B, C      uint64
	Grid, Block  driver.Dim3
}

// Slot carries one reply at a time, in a cache line of its own.
type Slot struct {
	_ structs.HostLayout
	// Done is the number of the latest request answered. The device may write it.
	Done     atomic.Uint32
	Sleeping atomic.Uint32
	Code     atomic.Uint64
	Result   atomic.Uint64
	_        [40]byte
}

// Control is the start of the shared memory. What each side writes has its own cache line.
type Control struct {
	_     structs.HostLayout
	magic atomic.Uint64
	// Failed is set once the device has met a fault, and serves no more.
	Failed     atomic.Uint32
	_          [4]byte
	noFindings atomic.Uint64 // the magic, which no stray write is likely to leave, if so
	_          [104]byte
	head       atomic.Uint64 // bytes ever written
	_          [120]byte
	tail       atomic.Uint64 // bytes ever finished with
	// Sequenced counts the launches that the reader has chosen to begin, of those that were left to its choice.
	Sequenced atomic.Uint32
	_         [116]byte
	idle      atomic.Uint32 // the reader is asleep
	_         [124]byte
	Slots     [Slots]Slot
}

// SetNoFindings says whether the device is known to hold no findings of its checks.
func (c *Control) SetNoFindings(none bool) {
	if none {
		c.noFindings.Store(magic)
	} else {
		c.noFindings.Store(0)
	}
}

// NoFindings is what SetNoFindings was last given, or false.
func (c *Control) NoFindings() bool { return c.noFindings.Load() == magic }

// Intact is false once a stray write has hit the start of the memory.
func (c *Control) Intact() bool { return c.magic.Load() == magic }

type view struct {
	*Control
	queue []byte
}

func viewOf(memory []byte) view {
	return view{(*Control)(unsafe.Pointer(&memory[0])), memory[ControlBytes:Bytes]}
}

func (v view) commandAt(position uint64) *Command {
	return (*Command)(unsafe.Pointer(&v.queue[position%queueBytes]))
}

func recordBytes(payloadBytes uint64) uint64 {
	return commandBytes + round.Up(payloadBytes, commandBytes)
}

func toEnd(position uint64) uint64 { return queueBytes - position%queueBytes }

func dueToRewind(position uint64) bool { return position%queueBytes >= rewindAfter }
