// Package pluginpb is the protocol between host and plugin. Plugin authors need
// only package shared.
package pluginpb

import (
	"github.com/hashicorp/go-plugin"

	"github.com/hiploader/hiploader/hip/driver"
)

// Handshake opens every connection. Its version covers this package and the
// isolated device's protocol.
var Handshake = plugin.HandshakeConfig{
	ProtocolVersion:  3,
	MagicCookieKey:   "LOADER_PLUGIN_COOKIE",
	MagicCookieValue: "hiploader",
}

// OldestVersion is the oldest protocol that the host speaks. A plugin of version 2
// compiles its own code, so it never answers with a Source.
const OldestVersion = 2

// SettingsVariable is the environment variable that holds Settings, as JSON.
const SettingsVariable = "LOADER_PLUGIN_SETTINGS"

// Settings hold for the whole life of a plugin process.
type Settings struct {
	driver.Selection
	Checked  bool
	Sanitize driver.Sanitize
	// Interpose asks for checks on what a library does through a vendor's runtime. The host must then heed [progress.Doubt].
	Interpose bool
	// Provider chooses among those that the program serves. It is empty if there is only one.
	Provider string
}

// The files that a plugin is started with, in order.
const (
	DeviceMemoryFile = iota
	ProgressFile
)
