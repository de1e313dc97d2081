// Package host runs GPU kernels and native libraries in plugin processes, so that
// when one crashes or hangs the caller lives and learns what happened.
//
// [Open] gives an isolated device, [RunCall] calls a function of a library, and
// [FindPlugin] gives a provider with its kernels and checks. All of them need
// [Main] to be called first.
package host

import (
	"github.com/hiploader/hiploader/internal/engine"
	"github.com/hiploader/hiploader/internal/process/supervise"
	"github.com/hiploader/hiploader/shared"
)

var bundled []shared.Provider

// Main must come first in main, and in TestMain. It returns at once, unless a host
// started this process as a plugin: then it serves that host and never returns.
//
// The providers are bundled in the program, and [FindPlugin] knows them by name.
func Main(providers ...shared.Provider) {
	if shared.StartedAsPlugin() {
		shared.Serve(providers...)
	}
	engine.MainCalled, bundled = true, providers
}

// Shutdown ends every plugin process, and waits until they and their files are
// gone. A program that exits without it is cleaned up after, a moment later.
func Shutdown() { supervise.Shutdown() }
