// Package reaper is the helper process that is the parent of a host's plugins.
// It starts them in the sandbox, enforces their limits, reports how they
// end, and removes their processes and files, even if the host has been killed.
//
// The host starts its own executable again, which turns into the reaper while
// this package is initialised.
package reaper

import (
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/process/crash"
	"github.com/hiploader/hiploader/internal/process/sandbox"
)

// For each plugin the host sends one packet on the control socket. It holds
// the name of the scratch folder, and these descriptors, then the plugin's own.
const (
	channelFile = iota
	refusalsFile
	stdoutFile
	stderrFile
	fixedFiles
)

// maxFiles bounds the descriptors of a packet.
const maxFiles = 32

// On the channel the host sends a Command, and later perhaps an inspect byte.
// The reaper answers with a started and an End. The host closes its side to
// kill the plugin; the reaper closes its own when nothing is left of it.
const inspect = 'i'

// Command tells the reaper which program to start, and under what rules and limits.
type Command struct {
	Path         string
	Args         []string // with the program's name
	Env          []string
	Dir          string
	SocketFolder string         // opened as the plugin's last descriptor; "" for a command that is no plugin, which is not traced
	Rules        *sandbox.Rules // nil for no confinement
	Limits       Limits
	Native       bool // it is no plugin, but is traced all the same
}

type started struct {
	Pid         int
	Protections []string
	Error       string
	Unavailable *driver.UnavailableError
}

// End is the reaper's report of how a plugin ended.
type End struct {
	crash.Ending
	Exceeded *driver.Fault // set if it was killed for passing one of its Limits
}
