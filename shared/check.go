package shared

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/process/pluginpb"
)

const maxPanicFrames = 32

func (s *server) RunCheck(ctx context.Context, request *pluginpb.CheckRequest) (*pluginpb.CheckResult, error) {
	check, err := s.check(request.GetCheck())
	if err != nil {
		return nil, err
	}
	dev, err := s.device()
	if err != nil {
		return nil, err
	}
	if image := request.GetImage(); s.kernels == nil && len(image) > 0 {
		s.progress.Enter(driver.LoadPhase)
		p, _ := s.provider() // it has the check
		if s.kernels, err = dev.Load(ctx, &hip.Code{Image: image, ReadSource: compile.Toolchain{}.Sources(p.Kernels)}); err != nil {
			return nil, err
		}
	}

	s.progress.Enter(driver.LaunchPhase)
	err = runRecovering(ctx, check, dev, s.kernels)
	if _, faulted := errors.AsType[*hip.Fault](err); faulted {
		return nil, err
	}
	// A fault that the check ignored, or never waited for, is still this check's.
	if err := dev.Wait(ctx); err != nil {
		return nil, err
	}
	if err == nil || hasOwnVerdict(err) {
		return &pluginpb.CheckResult{}, err
	}
	return &pluginpb.CheckResult{Failure: new(strings.ToValidUTF8(err.Error(), "\uFFFD"))}, nil
}

func hasOwnVerdict(err error) bool {
	return errors.As(err, new(*hip.Error)) || errors.As(err, new(*hip.CompileError)) || errors.As(err, new(*hip.UnavailableError))
}

func runRecovering(ctx context.Context, check Check, dev *hip.Device, kernels *hip.Module) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &hip.Fault{Kind: hip.Crash, Message: fmt.Sprintf("panic: %v", value), Frames: panicFrames()}
		}
	}()
	return check.Run(ctx, dev, kernels)
}

// panicFrames returns the frames of the check's own code, while it is panicking.
func panicFrames() []driver.Frame {
	const ownFrames = 3 // runtime.Callers, this function and the deferred one
	callers := make([]uintptr, maxPanicFrames)
	stack := runtime.CallersFrames(callers[:runtime.Callers(ownFrames, callers)])
	var frames []driver.Frame
	for {
		frame, more := stack.Next()
		if !more || strings.HasSuffix(frame.Function, "/shared.runRecovering") {
			return frames
		}
		if !strings.HasPrefix(frame.Function, "runtime.") {
			frames = append(frames, driver.Frame{Function: frame.Function, File: frame.File, Line: frame.Line})
		}
	}
}
