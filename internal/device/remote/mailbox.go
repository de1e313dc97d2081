package remote

import (
	"context"
	"os"
	"structs"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
	"google.golang.org/protobuf/proto"

	"github.com/hiploader/hiploader/internal/device/ring"
	"github.com/hiploader/hiploader/internal/process/wire"
	"github.com/hiploader/hiploader/internal/sys/spin"
)

const (
	// A longer request gains little from the mailbox, whose pages would then stay in use.
	maxPostedBytes = 1 << 20
	// mailboxBytes has room for an error that quotes the longest request.
	mailboxBytes = 16 << 20
	// MappedBytes is the part of the shared file that both ends always map: the ring, then the mailbox.
	MappedBytes = ring.Bytes + mailboxBytes
)

// mailbox carries one control call at a time through shared memory, which is quicker than gRPC since fewer
// threads must wake. It is separate from the ring, so that a control call never waits behind a kernel.
type mailbox struct {
	_ structs.HostLayout
	// In request, Done counts the calls, Code is the method and Result the message's length.
	// The answer comes in mailboxSlot, where Code says that the message is an error.
	request ring.Slot
	message [mailboxBytes - unsafe.Sizeof(ring.Slot{})]byte
}

func mailboxIn(shared []byte) *mailbox { return (*mailbox)(unsafe.Pointer(&shared[ring.Bytes])) }

// serveMailbox answers calls until it finds the mailbox corrupt.
func (s *server) serveMailbox(box *mailbox) error {
	methods := s.methods()
	answer := &s.control.Slots[mailboxSlot]
	spinner, plugin := s.newSpinner(), os.Getpid()
	for number := uint32(1); ; number++ {
		box.awaitRequest(spinner, number)
		method, length := box.request.Code.Load(), box.request.Result.Load()
		if box.request.Done.Load() != number || method >= uint64(len(methods)) || length > maxPostedBytes {
			return ring.ErrCorrupt
		}
		var unreadable error
		reply, err := methods[method].Handler(s, context.Background(), func(request any) error {
			unreadable = proto.Unmarshal(box.message[:length], request.(proto.Message))
			return unreadable
		}, nil)
		if os.Getpid() != plugin {
			unix.Exit(0) // a child that a module's constructor forked
		}
		if unreadable != nil {
			return ring.ErrCorrupt
		}
		var message []byte
		if err == nil {
			message, err = proto.Marshal(reply.(proto.Message))
		}
		if err != nil {
			message = wire.MarshalError(err)
		}
		post(answer, number, flag(err != nil), uint64(copy(box.message[:], message)))
	}
}

func (box *mailbox) awaitRequest(spinner *spin.Spinner, number uint32) {
	changed := func() bool { return box.request.Done.Load() != number-1 }
	if !spinner.Until(changed) {
		sleepOn(&box.request, number-1, 250*time.Millisecond, changed)
	}
}
