package shared

import (
	"encoding/json"
	"fmt"
	"os"

	"google.golang.org/grpc"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/device/backend"
	"github.com/hiploader/hiploader/internal/device/cpu"
	"github.com/hiploader/hiploader/internal/device/remote"
	"github.com/hiploader/hiploader/internal/guest"
	"github.com/hiploader/hiploader/internal/guest/capi"
	"github.com/hiploader/hiploader/internal/guest/interpose"
	"github.com/hiploader/hiploader/internal/guest/progress"
	"github.com/hiploader/hiploader/internal/process/pluginpb"
)

// StartedAsPlugin reports whether a host started this process.
func StartedAsPlugin() bool {
	return os.Getenv(pluginpb.Handshake.MagicCookieKey) == pluginpb.Handshake.MagicCookieValue
}

// Serve answers the host that started this process, and never returns. Call it
// from main, not from init, with one provider: only a host that starts its own
// program can choose among several.
func Serve(providers ...Provider) {
	if !StartedAsPlugin() {
		fmt.Fprintf(os.Stderr, "This is a plugin. Run its checks with: loader run --plugin %s\n", os.Args[0])
		os.Exit(2)
	}
	guest.Serve(pluginpb.Handshake, func(grpcServer *grpc.Server) error { return register(grpcServer, providers) })
	os.Exit(0)
}

func register(grpcServer *grpc.Server, providers []Provider) error {
	var settings pluginpb.Settings
	if err := json.Unmarshal([]byte(os.Getenv(pluginpb.SettingsVariable)), &settings); err != nil {
		return fmt.Errorf("reading %s: %w", pluginpb.SettingsVariable, err)
	}
	// A program that a check or a library starts is not a plugin.
	os.Unsetenv(pluginpb.Handshake.MagicCookieKey)
	os.Unsetenv(pluginpb.SettingsVariable)

	announce, err := progress.NewWriter(guest.File(pluginpb.ProgressFile))
	if err != nil {
		return err
	}
	cpu.Stalled = announce.Stalled
	s := newServer(providers, settings, announce)
	var note func(driver.Note)
	if settings.Checked && settings.Sanitize != driver.SanitizeOff {
		note = announce.Note
	}
	capi.Install(s.device, announce.Unsupported, note)
	if settings.Interpose {
		interpose.Enable(interpose.Options{Backend: settings.Backend, Open: s.device, Progress: announce, ReadSource: readSource})
	}
	grpcServer.RegisterService(&grpc.ServiceDesc{ServiceName: pluginpb.Service, Methods: []grpc.MethodDesc{
		pluginpb.Describe.ServedBy(s.Describe), pluginpb.ListDevices.ServedBy(s.ListDevices), pluginpb.OpenDevice.ServedBy(s.OpenDevice),
		pluginpb.BuildKernels.ServedBy(s.BuildKernels), pluginpb.BuildLibrary.ServedBy(s.BuildLibrary),
		pluginpb.RunCheck.ServedBy(s.RunCheck), pluginpb.Call.ServedBy(s.Call),
		pluginpb.OpenFunction.ServedBy(s.OpenFunction), pluginpb.NewBuffer.ServedBy(s.NewBuffer),
		pluginpb.Invoke.ServedBy(s.Invoke), pluginpb.CloseFunction.ServedBy(s.CloseFunction),
	}}, nil)
	remote.Register(grpcServer, guest.File(pluginpb.DeviceMemoryFile), func() (driver.Native, error) {
		return backend.Open(settings.Selection)
	})
	return nil
}
