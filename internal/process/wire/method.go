package wire

import (
	"context"
	"path"

	"google.golang.org/grpc"
)

// Method is the full name of a unary gRPC method, typed by its messages. Both of a
// plugin's services are lists of these, which gRPC and the device's mailbox serve alike.
type Method[Request, Reply any] string

// Send calls the method and waits for its reply.
func (m Method[Request, Reply]) Send(ctx context.Context, conn grpc.ClientConnInterface, request *Request, options ...grpc.CallOption) (*Reply, error) {
	reply := new(Reply)
	if err := conn.Invoke(ctx, string(m), request, reply, options...); err != nil {
		return nil, err
	}
	return reply, nil
}

// ServedBy describes the method to a server, with the function that answers it.
func (m Method[Request, Reply]) ServedBy(answer func(context.Context, *Request) (*Reply, error)) grpc.MethodDesc {
	handler := func(ctx context.Context, request any) (any, error) { return answer(ctx, request.(*Request)) }
	return grpc.MethodDesc{
		MethodName: path.Base(string(m)),
		Handler: func(_ any, ctx context.Context, decode func(any) error, intercept grpc.UnaryServerInterceptor) (any, error) {
			request := new(Request)
			if err := decode(request); err != nil {
				return nil, err
			}
			if intercept == nil {
				return handler(ctx, request)
			}
			return intercept(ctx, request, &grpc.UnaryServerInfo{FullMethod: string(m)}, handler)
		},
	}
}
