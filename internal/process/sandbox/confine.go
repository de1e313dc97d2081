package sandbox

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hiploader/hiploader/hip/driver"
)

// The protections, as reports spell them.
const (
	Landlock         = "landlock"
	Seccomp          = "seccomp"
	NoCapabilities   = "no-capabilities"
	NoNetwork        = "no-network"
	NoSignals        = "no-signals"
	CleanEnvironment = "clean-environment"
)

// Confine calls start on a thread that is under the rules, so that the process
// it starts inherits them, and returns the protections in force. Refusals are
// written to the log for Hint to read, until the last confined process ends.
// Confine closes the log.
func (r *Rules) Confine(log io.WriteCloser, start func() error) (protections []string, err error) {
	broker := &broker{log: log, rules: r}
	done := make(chan struct{})
	go func() {
		defer close(done)
		// Never unlocked: the thread must end, or the plugin, which shares its
		// Landlock domain, could signal and trace this process through it.
		runtime.LockOSThread()
		if protections, err = r.restrictThread(broker); err == nil {
			err = start()
		}
	}()
	<-done
	go broker.run()
	return protections, err
}

func (r *Rules) restrictThread(broker *broker) ([]string, error) {
	if err := dropPrivileges(); err != nil {
		return nil, fmt.Errorf("drop privileges: %w", err)
	}
	abi := landlockVersion()
	files, err := newRuleset(abi)
	if err != nil {
		return nil, fmt.Errorf("set up Landlock: %w", err)
	}
	defer files.close()
	devicePaths() // searched now, because the filter would make the search wait for the broker

	filtered := false
	if canReadMemory() {
		broker.listener, filtered = installFilter(r.Net, r.Trace, abi)
		err = files.grant(r, broker.listener != nil)
	} else { // granting now lists folders, which after the filter would wait for the broker too
		err = files.grant(r, false)
		broker.listener, filtered = installFilter(r.Net, r.Trace, abi)
	}
	if err := errors.Join(err, files.enforce()); err != nil {
		return nil, fmt.Errorf("set up Landlock: %w", err)
	}

	protections := []string{NoCapabilities, CleanEnvironment}
	var missing []string
	record := func(name string, inForce bool) {
		if inForce {
			protections = append(protections, name)
		} else {
			missing = append(missing, name)
		}
	}
	record(Landlock, abi > 0)
	record(Seccomp, filtered)
	record(NoSignals, abi >= abiScopes || broker.listener != nil)
	if !r.Net {
		record(NoNetwork, filtered)
	}
	if r.Require && len(missing) > 0 {
		return nil, &driver.UnavailableError{
			Reason: "the sandbox is required, but this machine lacks: " + strings.Join(missing, ", "),
			Remedy: "use Linux 5.13 or later with Landlock and seccomp enabled",
		}
	}
	return protections, nil
}

// dropPrivileges empties the thread's capabilities. With no_new_privs, not
// even root regains them by exec.
func dropPrivileges() error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	// This ends past the last capability, or at once for an ordinary user.
	for capability := uintptr(0); unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0) == nil; {
		capability++
	}
	var none [2]unix.CapUserData
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0])
}

// suspendCapabilities takes the thread's capabilities away until restore is called.
func suspendCapabilities() (restore func(), err error) {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var before [2]unix.CapUserData
	if err := unix.Capget(&header, &before[0]); err != nil {
		return nil, err
	}
	without := before
	without[0].Effective, without[1].Effective = 0, 0
	// Restoring cannot fail: they are still permitted.
	return func() { _ = unix.Capset(&header, &before[0]) }, unix.Capset(&header, &without[0])
}
