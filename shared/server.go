package shared

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/compile/prebuilt"
	"github.com/hiploader/hiploader/internal/device/backend"
	"github.com/hiploader/hiploader/internal/device/hooks"
	"github.com/hiploader/hiploader/internal/guest/capi"
	"github.com/hiploader/hiploader/internal/guest/libcall"
	"github.com/hiploader/hiploader/internal/guest/progress"
	"github.com/hiploader/hiploader/internal/process/pluginpb"
	"github.com/hiploader/hiploader/internal/process/sanitizer"
	"github.com/hiploader/hiploader/internal/process/wire/wirepb"
)

// server is the plugin's end of the protocol. A host asks one thing at a time.
type server struct {
	providers []Provider
	settings  pluginpb.Settings
	progress  *progress.Writer

	// device opens the device on first use, so a library that needs none costs none.
	device  func() (*hip.Device, error)
	opened  atomic.Pointer[wirepb.DeviceInfo]
	kernels *hip.Module
	// function is the one that is being given data.
	function *libcall.Function
}

func newServer(providers []Provider, settings pluginpb.Settings, announce *progress.Writer) *server {
	s := &server{providers: providers, settings: settings, progress: announce}
	s.device = sync.OnceValues(s.openDevice)
	return s
}

func (s *server) openDevice() (*hip.Device, error) {
	connect := func(context.Context) (driver.Device, error) {
		device, err := backend.Open(s.settings.Selection)
		if refusal := sanitizer.RefuseCPUDevice(); refusal != nil && err == nil && device.Info().Backend == driver.CPU {
			return nil, errors.Join(refusal, device.Close())
		}
		return device, err
	}
	opened, err := hooks.NewDevice(context.Background(), connect, hip.Options{Checked: s.settings.Checked, Sanitize: s.settings.Sanitize}, hooks.Options{
		LaunchRecord: s.progress.LaunchRecord, OnNote: s.progress.Note, PlaceOf: capi.PlaceOf,
		Sources:    compile.Toolchain{}.Sources,
		ReadSource: readSource,
		Compile: func(ctx context.Context, target driver.Target, program driver.Program) (compile.Result, error) {
			defer s.progress.Compiling()()
			return compile.Toolchain{}.Program(ctx, target, program) // with no cache, which a plugin must not write to
		},
	})
	dev := opened.(*hip.Device)
	if err == nil {
		s.opened.Store(wirepb.NewDeviceInfo(dev.Info()))
	}
	return dev, err
}

func readSource(file string) string {
	text, _ := compile.ReadSource(file) // the sandbox decides what can be quoted
	return text
}

// provider returns the provider that the host chose, or the only one.
func (s *server) provider() (Provider, error) {
	for _, p := range s.providers {
		if p.Name == s.settings.Provider || s.settings.Provider == "" && len(s.providers) == 1 {
			return p, nil
		}
	}
	return Provider{}, fmt.Errorf("the program serves %d providers, and a plugin serves one", len(s.providers))
}

func (s *server) check(name string) (Check, error) {
	p, err := s.provider()
	if i := slices.IndexFunc(p.Checks, func(c Check) bool { return c.Name == name }); i >= 0 {
		return p.Checks[i], nil
	}
	return Check{}, cmp.Or(err, fmt.Errorf("%s has no check named %s", p.Name, name))
}

func (s *server) Describe(context.Context, *emptypb.Empty) (*pluginpb.Description, error) {
	p, err := s.provider()
	if err != nil {
		return nil, err
	}
	return p.describe()
}

func (s *server) ListDevices(context.Context, *emptypb.Empty) (*pluginpb.DeviceList, error) {
	devices, err := backend.List(s.settings.Backend)
	list := &pluginpb.DeviceList{}
	for _, info := range devices {
		if info.Backend == driver.CPU {
			info.WarpSize = cmp.Or(s.settings.WarpSize, info.WarpSize)
		}
		list.Devices = append(list.Devices, wirepb.NewDeviceInfo(info))
	}
	return list, err
}

func (s *server) OpenDevice(context.Context, *emptypb.Empty) (*wirepb.DeviceInfo, error) {
	_, err := s.device()
	return s.opened.Load(), err
}

func (s *server) BuildKernels(_ context.Context, request *pluginpb.BuildRequest) (*pluginpb.Code, error) {
	p, err := s.provider()
	if err != nil {
		return nil, err
	}
	target := request.GetDevice().Info().Target
	if image, ok := prebuilt.Find(p.Objects, p.Kernels, target); ok && !request.GetFromSource() {
		return &pluginpb.Code{Image: image, Embedded: true}, nil
	}
	return &pluginpb.Code{Source: pluginpb.NewSource(p.Kernels)}, nil
}

func (s *server) BuildLibrary(_ context.Context, request *pluginpb.BuildRequest) (*pluginpb.Code, error) {
	check, err := s.check(request.GetCheck())
	if err != nil {
		return nil, err
	}
	if check.Library == nil {
		return nil, fmt.Errorf("check %q has no library", check.Name)
	}
	return &pluginpb.Code{Source: &pluginpb.Source{File: check.Library.File, Text: []byte(check.Library.Source)}}, nil
}
