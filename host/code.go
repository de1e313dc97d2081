package host

import (
	"context"
	"errors"
	"time"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/compile/prebuilt"
	"github.com/hiploader/hiploader/internal/process/pluginpb"
)

const embedded = "embedded"

// code is a provider's kernels or library. A bundled provider's is built by the
// host, through the cache. An executable builds its own, in its sandbox, since an
// #include could otherwise read any of the host's files.
type code struct {
	image  []byte
	origin string // as a report spells it
}

// wasRefused reports whether err, from loading c, is worth compiling the source
// for: an embedded object can be newer than the machine's driver.
func (c code) wasRefused(err error) bool {
	return c.origin == embedded && errors.As(err, new(*driver.Error))
}

func (p *Plugin) kernels(ctx context.Context, config Config, process *child, request *pluginpb.BuildRequest) (code, error) {
	if p.bundled == nil {
		return askForCode(ctx, process, config.compileTimeout(), process.rpc.BuildKernels, request)
	}
	target := request.GetDevice().Info().Target
	if image, ok := prebuilt.Find(p.bundled.Objects, p.bundled.Kernels, target); ok && !request.GetFromSource() {
		return code{image: image, origin: embedded}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, config.compileTimeout())
	defer cancel()
	built, err := config.toolchain().Program(ctx, target, p.bundled.Kernels)
	return code{image: built.Image, origin: built.Origin()}, err
}

func (p *Plugin) library(ctx context.Context, config Config, process *child, request *pluginpb.BuildRequest) (code, error) {
	if p.bundled == nil {
		return askForCode(ctx, process, config.compileTimeout(), process.rpc.BuildLibrary, request)
	}
	check, err := p.bundled.Check(request.GetCheck())
	if err != nil {
		return code{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, config.compileTimeout())
	defer cancel()
	built, err := config.toolchain().Library(ctx, request.GetDevice().Info().Target, check.Library.Input())
	if err != nil {
		return code{}, err
	}
	return code{image: built.Image, origin: built.Origin()}, nil
}

func askForCode(ctx context.Context, process *child, limit time.Duration, method rpc[*pluginpb.BuildRequest, *pluginpb.Code], request *pluginpb.BuildRequest) (code, error) {
	built, err := ask(ctx, process, limit, method, request)
	switch {
	case err != nil:
		return code{}, err
	case len(built.GetImage()) == 0:
		return code{}, errors.New("the plugin built no code")
	case built.GetEmbedded():
		return code{image: built.GetImage(), origin: embedded}, nil
	}
	return code{image: built.GetImage(), origin: compile.Result{}.Origin()}, nil
}
