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

// afterCancel is a call option. If the call is cancelled, undo runs once the plugin
// has finished it, to release what it made. The reply is empty if the call failed.
type afterCancel struct {
	grpc.EmptyCallOption
	undo func(reply any)
}

// Invoke ends the process if the answer is a fault, or if none comes by the deadline.
func (conn *controlConn) Invoke(ctx context.Context, method string, request, reply any, options ...grpc.CallOption) error {
	if err := conn.client.health(); err != nil {
		return err
	}
	send := conn.overGRPC
	if conn.box != nil && proto.Size(request.(proto.Message)) <= maxPostedBytes && conn.posting.TryLock() {
		send = conn.byMailbox
	}
	awaitReply := send(method, request.(proto.Message), reply.(proto.Message))
	err := conn.stopIfFault(awaitReply(ctx))
	if cancelled(err) {
		go func() {
			_ = conn.stopIfFault(awaitReply(context.Background())) // the next call reports a fault
			for _, option := range options {
				if option, ok := option.(afterCancel); ok {
					option.undo(reply)
				}
			}
		}()
	}
	return err
}

func (conn *controlConn) stopIfFault(err error) error {
	if fault, isFault := errors.AsType[*driver.Fault](err); isFault {
		return conn.client.stop(fault)
	}
	return err
}

// overGRPC starts a call, and returns the function that waits for its reply. If
// that is cancelled, it must be called again.
func (conn *controlConn) overGRPC(method string, request, reply proto.Message) func(context.Context) error {
	done := make(chan error, 1)
	// The plugin is not told of the caller's context, so that only this side acts on it.
	go func() { done <- conn.ClientConnInterface.Invoke(context.Background(), method, request, reply) }()
	return func(ctx context.Context) error {
		select {
		case err := <-done:
			if err == nil || wire.Answered(err) {
				return err
			}
			return conn.client.disconnected(err)
		case <-ctx.Done():
			return conn.client.giveUp(ctx)
		}
	}
}

// byMailbox is like overGRPC. It needs conn.posting, and unlocks it once the reply has come.
func (conn *controlConn) byMailbox(method string, request, reply proto.Message) func(context.Context) error {
	message, _ := proto.Marshal(request) // only a string can fail, and the requests have none
	index := slices.IndexFunc(controlMethods, func(m grpc.MethodDesc) bool { return m.MethodName == path.Base(method) })
	t := &conn.client.replies.tickets[mailboxSlot]
	t.number++
	post(&conn.box.request, t.number, uint64(index), uint64(copy(conn.box.message[:], message)))
	return func(ctx context.Context) error {
		err := conn.client.await(ctx, t)
		if !cancelled(err) {
			defer conn.posting.Unlock()
		}
		if err != nil {
			return err
		}
		// A copy, since the plugin could change the message while it is being read.
		message := bytes.Clone(conn.box.message[:min(t.slot.Result.Load(), uint64(len(conn.box.message)))])
		if t.slot.Code.Load() != 0 {
			return wire.UnmarshalError(message)
		}
		if proto.Unmarshal(message, reply) != nil {
			return protocolFault(ring.ErrCorrupt)
		}
		return nil
	}
}
