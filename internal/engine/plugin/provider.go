package plugin

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/process/pluginpb"
	"github.com/hiploader/hiploader/internal/process/wire"
	"github.com/hiploader/hiploader/internal/process/wire/wirepb"
)

// describeLimit is ample for a reply that takes no work.
const describeLimit = 10 * time.Second

// Describe asks what the process's provider offers.
func (p *Process) Describe(ctx context.Context) (*pluginpb.Description, error) {
	offered, err := ask(ctx, p, Limits{describeLimit, describeLimit}, pluginpb.Describe, &emptypb.Empty{})
	if err != nil {
		return nil, err
	}
	return offered, offered.Validate()
}

// Code is a code object or a shared library.
type Code struct {
	Image  []byte
	Origin string // as a report spells it
}

const embedded = "embedded"

// Builder gets a provider's code for one device. The plugin answers with code that
// is ready, or with source, which the host compiles confined and through the cache.
type Builder struct {
	Tools  compile.Toolchain
	Device driver.Info

	kernels    Code
	fromSource bool
}

// LoadKernels calls load with the provider's kernels. An embedded object can be
// newer than the machine's driver: if load refuses one, it is called again with compiled code.
func (b *Builder) LoadKernels(ctx context.Context, p *Process, load func(Code) error) (err error) {
	if b.kernels.Image == nil {
		b.kernels, err = b.build(ctx, p, pluginpb.BuildKernels, "", func(tools compile.Toolchain, source driver.Program) (compile.Result, error) {
			return tools.Program(ctx, b.Device.Target, source)
		})
	}
	if err == nil {
		err = load(b.kernels)
	}
	if b.kernels.Origin == embedded && !b.fromSource && errors.As(err, new(*driver.Error)) {
		b.kernels, b.fromSource = Code{}, true
		return b.LoadKernels(ctx, p, load)
	}
	return err
}

// Library returns the library of one of the provider's checks.
func (b *Builder) Library(ctx context.Context, p *Process, check string) (Code, error) {
	return b.build(ctx, p, pluginpb.BuildLibrary, check, func(tools compile.Toolchain, source driver.Program) (compile.Result, error) {
		return tools.Library(ctx, b.Device.Target, driver.Library{Files: []driver.SourceFile{{Path: source.File, Text: source.Source}}})
	})
}

func (b *Builder) build(ctx context.Context, p *Process, method wire.Method[pluginpb.BuildRequest, pluginpb.Code], check string,
	build func(compile.Toolchain, driver.Program) (compile.Result, error),
) (Code, error) {
	request := &pluginpb.BuildRequest{Device: wirepb.NewDeviceInfo(b.Device), Check: check, FromSource: b.fromSource}
	reply, err := ask(ctx, p, Limits{b.Tools.Timeout, b.Tools.Timeout}, method, request)
	var result compile.Result
	result.Image = reply.GetImage()
	if err == nil && reply.GetSource() != nil {
		tools := b.Tools
		tools.Untrusted = true // the plugin wrote the source, so its compiler reads no more than the plugin does
		result, err = build(tools, reply.GetSource().Program())
	}
	switch {
	case err != nil:
		return Code{}, err
	case len(result.Image) == 0:
		return Code{}, errors.New("the plugin built no code")
	case reply.GetEmbedded():
		return Code{result.Image, embedded}, nil
	}
	return Code{result.Image, result.Origin()}, nil
}
