package shared

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/guest/libcall"
	"github.com/hiploader/hiploader/internal/process/pluginpb"
)

func (s *server) Call(ctx context.Context, request *pluginpb.CallRequest) (*pluginpb.CallResult, error) {
	call, err := readCall(request)
	if err != nil {
		return nil, err
	}
	result, err := libcall.Run(ctx, call, s.progress)
	return s.callResult(result), err
}

func readCall(request *pluginpb.CallRequest) (libcall.Request, error) {
	call := libcall.Request{Path: string(request.GetPath()), Symbol: request.GetSymbol(), Lazy: request.GetLazy(), Last: request.GetLast(), NeedsResult: request.GetNeedsResult()}
	for _, arg := range request.GetArgv() {
		call.Argv = append(call.Argv, string(arg))
	}
	if len(request.GetImage()) == 0 {
		return call, nil
	}
	// The file outlives the process, so that a crash in it can be traced.
	folder, err := os.MkdirTemp("", "library")
	if err != nil {
		return call, err
	}
	call.Path = filepath.Join(folder, call.Path)
	return call, os.WriteFile(call.Path, request.GetImage(), 0o500)
}

func (s *server) callResult(result libcall.Result) *pluginpb.CallResult {
	return &pluginpb.CallResult{Returned: result.Returned, Value: result.Value, Unloaded: result.Unloaded, Device: s.opened.Load()}
}

func (s *server) OpenFunction(_ context.Context, request *pluginpb.CallRequest) (*pluginpb.Function, error) {
	call, err := readCall(request)
	if err != nil {
		return nil, err
	}
	if s.function, err = libcall.Open(call, s.progress, s.settings.Backend != driver.CPU); err != nil {
		return nil, err
	}
	found := &pluginpb.Function{ReturnsInteger: s.function.ReturnsInteger}
	if s.function.Params != nil {
		found.Params, err = json.Marshal(s.function.Params)
	}
	return found, err
}

func (s *server) NewBuffer(ctx context.Context, request *pluginpb.BufferRequest) (*pluginpb.Buffer, error) {
	address, onDevice, err := s.function.NewBuffer(ctx, int(request.GetBytes()), request.GetHost())
	var snapshot driver.Ptr
	if err == nil && request.GetSnapshot() && address == onDevice {
		snapshot, err = s.function.NewSnapshot(ctx, address, int(request.GetBytes()))
	}
	return &pluginpb.Buffer{Address: uint64(address), OnDevice: uint64(onDevice), Snapshot: uint64(snapshot)}, err
}

func (s *server) Invoke(_ context.Context, request *pluginpb.Invocation) (*pluginpb.CallResult, error) {
	var args []libcall.Word
	for _, arg := range request.GetArgs() {
		args = append(args, libcall.Word{Bits: arg.GetBits(), IsFloat: arg.GetIsFloat()})
	}
	result, elapsed, err := s.function.Call(args, request.GetNeedsResult())
	reply := s.callResult(result)
	reply.Nanoseconds = elapsed.Nanoseconds()
	return reply, err
}

func (s *server) CloseFunction(context.Context, *emptypb.Empty) (*pluginpb.CallResult, error) {
	result, err := s.function.Close()
	return s.callResult(result), err
}
