package remote

import (
	"bytes"
	"context"
	"errors"
	"path"
	"slices"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/ring"
	"github.com/hiploader/hiploader/internal/process/wire"
)

// controlConn makes the host's control calls: through the mailbox if it is free,
// and otherwise over gRPC, so that one blocked call holds up no other.
type controlConn struct {
	grpc.ClientConnInterface
	client  *client
	posting sync.Mutex
	box     *mailbox // set once the plugin serves it
}

// Invoke ends the process if the answer is a fault, or if there is none.
func (conn *controlConn) Invoke(ctx context.Context, method string, request, reply any, _ ...grpc.CallOption) error {
	if err := conn.client.health(); err != nil {
		return err
	}
	send := conn.overGRPC
	if conn.box != nil && proto.Size(request.(proto.Message)) <= maxPostedBytes && conn.posting.TryLock() {
		defer conn.posting.Unlock()
		send = conn.byMailbox
	}
	err := send(ctx, method, request.(proto.Message), reply.(proto.Message))
	if fault, isFault := errors.AsType[*driver.Fault](err); isFault {
		return conn.client.stop(fault)
	}
	return err
}

func (conn *controlConn) overGRPC(ctx context.Context, method string, request, reply proto.Message) error {
	// The plugin is not told of the deadline, so that only this side acts on it.
	detached, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	err := conn.ClientConnInterface.Invoke(detached, method, request, reply)
	switch {
	case err == nil || wire.Answered(err):
		return err
	case ctx.Err() != nil:
		return conn.client.timeOut(ctx.Err())
	}
	return conn.client.disconnected(err)
}

func (conn *controlConn) byMailbox(ctx context.Context, method string, request, reply proto.Message) error {
	message, err := proto.Marshal(request)
	if err != nil {
		return err
	}
	index := slices.IndexFunc(controlMethods, func(m grpc.MethodDesc) bool { return m.MethodName == path.Base(method) })
	t := &conn.client.replies.tickets[mailboxSlot]
	t.number++
	post(&conn.box.request, t.number, uint64(index), uint64(copy(conn.box.message[:], message)))
	if err := conn.client.await(ctx, t); err != nil {
		return err
	}
	// A copy, since the plugin could change the message while it is being read.
	message = bytes.Clone(conn.box.message[:min(t.slot.Result.Load(), uint64(len(conn.box.message)))])
	if t.slot.Code.Load() != 0 {
		return wire.UnmarshalError(message)
	}
	if proto.Unmarshal(message, reply) != nil {
		return protocolFault(ring.ErrCorrupt)
	}
	return nil
}
