// Package report describes what a run found, and writes it for people, scripts
// and CI systems.
package report

import (
	"fmt"
	"os"
	"slices"

	"github.com/hiploader/hiploader/hip/driver"
)

// Schema is the version of the JSON form. Fields may be added within a version.
const Schema = 1

// Report is the result of a run.
type Report struct {
	Schema int    `json:"schema"`
	Status Status `json:"status"`
	// Message says what went wrong outside any step.
	Message string `json:"message,omitempty"`
	// Interrupted marks a run that was stopped from outside. It is never a pass.
	Interrupted bool `json:"interrupted,omitempty"`
	// NotRun counts the checks that an interrupt or an early failure left out.
	NotRun  int     `json:"not_run,omitempty"`
	HostPID int     `json:"host_pid,omitempty"`
	Seconds float64 `json:"seconds,omitempty"`

	// Device is the first device used. Devices lists them all if there were several.
	Device  *driver.Info  `json:"device,omitempty"`
	Devices []driver.Info `json:"devices,omitempty"`
	// Protections are those that were in force for every process. It is
	// nil if no process ran.
	Protections []string `json:"protections,omitzero"`

	Suite *Suite `json:"suite,omitempty"`
	Steps []Step `json:"steps"`
}

// Suite says which part of which set of checks a report covers.
type Suite struct {
	// ID is the same wherever the same checks are run.
	ID     string `json:"id"`
	Checks int    `json:"checks"` // in all shards together
	Shard  int    `json:"shard"`  // from 0
	Shards int    `json:"shards"`
	// Steps is how many steps the run recorded. The first release did not write it.
	Steps *int `json:"steps,omitempty"`
}

// New returns a passing report of this process, with no steps yet.
func New() *Report {
	return &Report{Schema: Schema, Status: Pass, HostPID: os.Getpid(), Steps: []Step{}}
}

// Add appends a step, whose status counts towards the report's.
func (r *Report) Add(s Step) {
	r.Steps = append(r.Steps, s)
	r.Status = Worst(r.Status, s.Status)
	if s.Device != nil {
		r.addDevice(*s.Device)
	}
	if s.PID != 0 {
		r.addProtections(s.Protections)
	}
}

func (r *Report) addDevice(d driver.Info) {
	known := r.allDevices()
	switch {
	case r.Device == nil:
		r.Device = &d
	case !slices.Contains(known, d):
		r.Devices = slices.Concat(known, []driver.Info{d})
	}
}

func (r *Report) allDevices() []driver.Info {
	if r.Devices == nil && r.Device != nil {
		return []driver.Info{*r.Device}
	}
	return r.Devices
}

// addProtections narrows the list to the protections that one more process also had.
func (r *Report) addProtections(inForce []string) {
	if r.Protections == nil {
		r.Protections = append([]string{}, inForce...)
	}
	r.Protections = slices.DeleteFunc(r.Protections, func(p string) bool { return !slices.Contains(inForce, p) })
}

// SetError records an error that belongs to no step.
func (r *Report) SetError(err error) {
	r.Status = Worst(r.Status, StatusOf(err))
	if r.Message != "" {
		r.Message += "\n"
	}
	r.Message += err.Error()
}

// RefuseEmptySweeps records an error for each sweep whose variants were all skipped.
// It is for a whole run: a shard may hold only the skipped ones.
func (r *Report) RefuseEmptySweeps() {
	ran := map[string]bool{}
	for i := range r.Steps {
		if s := &r.Steps[i]; s.Sweep != "" && s.Status != Skip {
			ran[FullName(s.Plugin, s.Sweep)] = true
		}
	}
	for i := range r.Steps {
		s := &r.Steps[i]
		if name := FullName(s.Plugin, s.Sweep); s.Sweep != "" && !ran[name] {
			ran[name] = true
			r.SetError(fmt.Errorf("every variant or test of %s was skipped, the first because: %s", name, s.Message))
		}
	}
}

// InterruptedExitCode is that of a process which Ctrl-C stopped.
const InterruptedExitCode = 130

// ExitCode is what a command that made this report exits with.
func (r *Report) ExitCode() int {
	if r.Interrupted {
		return InterruptedExitCode
	}
	return r.Status.ExitCode()
}
