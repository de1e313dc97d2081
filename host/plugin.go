package host

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/internal/process/pluginpb"
	"github.com/hiploader/hiploader/internal/process/wire/wirepb"
)

// describeLimit is ample for a reply that takes no work.
const describeLimit = 10 * time.Second

// Description is what a plugin offers.
type Description struct {
	Summary string   `json:"summary,omitempty"`
	Kernels []string `json:"kernels,omitempty"`
	Checks  []string `json:"checks,omitempty"`
}

// Describe asks the plugin what it offers. That runs an executable, but opens no device.
func (p *Plugin) Describe(ctx context.Context, config Config) (Description, error) {
	process, err := p.startUnlessBundled(ctx, config)
	if err != nil {
		return Description{}, err
	}
	if process != nil {
		defer process.Close()
	}
	offered, err := p.describe(ctx, process)
	if err != nil {
		return Description{}, err
	}
	d := Description{Summary: offered.GetSummary(), Kernels: offered.GetKernels()}
	for _, check := range offered.GetChecks() {
		d.Checks = append(d.Checks, check.GetName())
	}
	return d, nil
}

// Load loads the plugin's kernels on dev, so that the caller can launch them on
// its own data. config confines an executable while it hands them over.
func (p *Plugin) Load(ctx context.Context, config Config, dev *hip.Device) (*hip.Module, error) {
	process, err := p.startUnlessBundled(ctx, config)
	if err != nil {
		return nil, err
	}
	if process != nil {
		defer process.Close()
	}
	offered, err := p.describe(ctx, process)
	if err != nil {
		return nil, err
	}
	if !offered.GetHasKernels() {
		return nil, fmt.Errorf("the plugin %s has no kernels", p.Name)
	}
	request := &pluginpb.BuildRequest{Device: wirepb.NewDeviceInfo(dev.Info())}
	for {
		kernels, err := p.kernels(ctx, config, process, request)
		if err != nil {
			return nil, err
		}
		module, err := dev.LoadBytes(ctx, kernels.image)
		if request.FromSource || !kernels.wasRefused(err) {
			return module, err
		}
		request.FromSource = true
	}
}

func (p *Plugin) startUnlessBundled(ctx context.Context, config Config) (*child, error) {
	if p.bundled != nil {
		return nil, nil
	}
	return config.start(ctx, p.Path)
}

func (p *Plugin) describe(ctx context.Context, process *child) (*pluginpb.Description, error) {
	if p.bundled != nil {
		return p.bundled.Describe()
	}
	offered, err := ask(ctx, process, describeLimit, process.rpc.Describe, &emptypb.Empty{})
	if err != nil {
		return nil, err
	}
	return offered, offered.Validate()
}
