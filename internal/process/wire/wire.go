// Package wire sets up gRPC between host and plugin so that errors keep their Go types.
package wire

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/hiploader/hiploader/hip/driver"
)

const (
	maxRequestBytes = 1<<31 - 1 // code objects travel whole
	maxReplyBytes   = 64 << 20  // a plugin must not fill the host's memory
)

// ServerOptions are for a plugin's gRPC server.
func ServerOptions() []grpc.ServerOption {
	return []grpc.ServerOption{
		grpc.MaxRecvMsgSize(maxRequestBytes),
		grpc.ChainUnaryInterceptor(func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
			reply, err := handle(ctx, request)
			return reply, encode(err)
		}),
	}
}

// DialOptions are for the host's connection to a plugin.
func DialOptions() []grpc.DialOption {
	return []grpc.DialOption{
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxReplyBytes), grpc.MaxCallSendMsgSize(maxRequestBytes)),
		grpc.WithChainUnaryInterceptor(func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
			return decode(invoke(ctx, method, request, reply, conn, options...))
		}),
	}
}

// envelope carries a handler's error: its whole text, and the typed error within, if any.
type envelope struct {
	Text        string
	Fault       *driver.Fault
	Unavailable *driver.UnavailableError
	Compile     *driver.CompileError
	Refusal     *driver.Error
}

func (e *envelope) Error() string { return e.Text }

func (e *envelope) Unwrap() error {
	switch {
	case e.Fault != nil:
		return e.Fault
	case e.Unavailable != nil:
		return e.Unavailable
	case e.Compile != nil:
		return e.Compile
	case e.Refusal != nil:
		return e.Refusal
	}
	return nil
}

// MarshalError encodes a handler's error for [UnmarshalError].
func MarshalError(err error) []byte {
	sent := envelope{Text: err.Error()}
	typed := errors.As(err, &sent.Fault) || errors.As(err, &sent.Unavailable) ||
		errors.As(err, &sent.Compile) || errors.As(err, &sent.Refusal)
	if code, ok := errors.AsType[driver.Code](err); ok && !typed {
		sent.Refusal = &driver.Error{Code: code, Message: sent.Text}
	}
	body, _ := json.Marshal(sent) // an empty body reads as malformed
	return body
}

// UnmarshalError decodes an error. A malformed body gives a protocol fault.
func UnmarshalError(body []byte) error {
	var received envelope
	if json.Unmarshal(body, &received) != nil || received.Fault != nil && !received.Fault.Kind.Valid() {
		return &driver.Fault{Kind: driver.Protocol, Message: "the plugin sent a malformed error"}
	}
	return &received
}

// encode turns a handler's error into a gRPC status.
func encode(err error) error {
	if _, isStatus := status.FromError(err); isStatus {
		return err
	}
	firstLine, _, _ := strings.Cut(err.Error(), "\n")
	detailed, err := status.New(codes.Unknown, strings.ToValidUTF8(firstLine, "?")).WithDetails(wrapperspb.Bytes(MarshalError(err)))
	if err != nil {
		return err
	}
	return detailed.Err()
}

// decode undoes encode. Any other error, such as a broken connection, stays a status.
func decode(err error) error {
	for _, detail := range status.Convert(err).Details() {
		if body, ok := detail.(*wrapperspb.BytesValue); ok {
			return UnmarshalError(body.GetValue())
		}
	}
	return err
}

// Answered reports whether err came from a handler, rather than from the connection.
func Answered(err error) bool {
	_, isStatus := status.FromError(err)
	return !isStatus
}
