package host

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"time"

	"github.com/hiploader/hiploader/internal/device/remote"
	"github.com/hiploader/hiploader/internal/guest/progress"
	"github.com/hiploader/hiploader/internal/process/pluginpb"
	"github.com/hiploader/hiploader/internal/process/supervise"
)

// openLimit bounds the opening of a device, which is no step's own time. It is
// generous because a GPU's driver makes its contexts one at a time.
const openLimit = 2 * time.Minute

var errNoMain = errors.New("host.Main was not called: call it first in main (in tests, in TestMain), " +
	"so that this program can serve as its own plugin, or set Config.Executable to a loader binary")

// child is a running plugin process.
type child struct {
	*supervise.Process
	rpc      pluginpb.PluginClient
	memory   *os.File
	progress *progress.Reader
}

// start runs the plugin at path, or for "" the program that serves devices and
// bundled providers.
func (c Config) start(ctx context.Context, path string) (_ *child, err error) {
	if path = cmp.Or(path, c.Executable); path == "" {
		if !mainCalled {
			return nil, errNoMain
		}
		path = "/proc/self/exe" // this very program, even if its file has been replaced
	}
	settings, err := json.Marshal(pluginpb.Settings{Selection: c.selection(), Checked: c.Checked})
	if err != nil {
		return nil, err
	}

	p := &child{}
	defer func() {
		if err != nil {
			p.closeFiles()
		}
	}()
	if p.memory, err = remote.NewMemory(); err != nil {
		return nil, err
	}
	if p.progress, err = progress.NewReader(); err != nil {
		return nil, err
	}
	p.Process, err = supervise.Start(ctx, supervise.Spec{
		Path:        path,
		Env:         []string{pluginpb.SettingsVariable + "=" + string(settings)},
		Files:       []*os.File{pluginpb.DeviceMemoryFile: p.memory, pluginpb.ProgressFile: p.progress.File},
		Sandbox:     c.policy(),
		MemoryLimit: c.MemoryLimit,
		Logger:      c.Logger,
		Handshake:   pluginpb.Handshake,
	})
	if err != nil {
		return nil, err
	}
	p.rpc = pluginpb.NewPluginClient(p.Conn())
	return p, nil
}

// Close ends the process.
func (p *child) Close() error {
	defer p.closeFiles()
	return p.Process.Close()
}

func (p *child) closeFiles() {
	p.memory.Close()
	if p.progress != nil {
		p.progress.File.Close()
	}
}

// ask makes one RPC, and ends the process if it takes longer than limit.
func ask[Request, Reply any](ctx context.Context, p *child, limit time.Duration, method rpc[Request, Reply], request Request) (Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	reply, err := method(ctx, request)
	return reply, p.Explain(ctx, err)
}
