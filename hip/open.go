package hip

import (
	"context"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/compile"
	"github.com/hiploader/hiploader/internal/device/backend"
)

// Config says which device to open in this process. Its zero value is the
// first GPU, or the CPU where there is none.
type Config struct {
	Backend  Backend // if empty, LOADER_BACKEND
	Device   int
	WarpSize int // of the CPU device: 32, the default, or 64
	// Checked and Sanitize are as in [Options].
	Checked  bool
	Sanitize Sanitize
	// CacheDir holds compiled code. If empty, LOADER_CACHE or the user's cache folder.
	CacheDir string
}

// Open opens a device in this process, which a faulty kernel can then crash.
func Open(ctx context.Context, config Config) (*Device, error) {
	selection := backend.WithDefaults(driver.Selection{Backend: config.Backend, Ordinal: config.Device, WarpSize: config.WarpSize})
	connect := func(context.Context) (driver.Device, error) { return backend.Open(selection) }
	if config.CacheDir == "" {
		config.CacheDir = compile.DefaultCacheDir()
	}
	return New(ctx, connect, Options{Checked: config.Checked, Sanitize: config.Sanitize, CacheDir: config.CacheDir})
}
