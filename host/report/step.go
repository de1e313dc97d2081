package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/hiploader/hiploader/hip/driver"
)

// Phase is how far a step had come when it went wrong.
type Phase = driver.Phase

// The phases.
const (
	Start   = driver.StartPhase
	Compile = driver.CompilePhase
	Load    = driver.LoadPhase
	Launch  = driver.LaunchPhase
	Dlopen  = driver.DlopenPhase
	Dlsym   = driver.DlsymPhase
	Call    = driver.CallPhase
	Dlclose = driver.DlclosePhase
)

// Step is the result of one launch, one call or one check of a provider.
type Step struct {
	Plugin  string  `json:"plugin,omitempty"`
	Name    string  `json:"name"`
	Status  Status  `json:"status"`
	PID     int     `json:"pid,omitempty"`
	Seconds float64 `json:"seconds"`
	Phase   Phase   `json:"phase,omitempty"`
	// Message is one line: what went wrong or, on a pass, what was shown.
	Message string `json:"message,omitempty"`
	// Output is what the code or its compiler printed, bounded.
	Output string `json:"output,omitempty"`
	Fault  *Fault `json:"fault,omitempty"`
	// Notes hold what is suspect, but decides nothing.
	Notes []driver.Note `json:"notes,omitempty"`
	// Hint suggests a remedy, such as an --allow-read flag.
	Hint string `json:"hint,omitempty"`
	// Command repeats a step that did not pass.
	Command string `json:"command,omitempty"`
	// Code says where the step's code came from: "embedded", "compiled" or "cached".
	Code string `json:"code,omitempty"`

	// Of a check that was run several times: how often, and how many of the runs passed.
	Runs   int  `json:"runs,omitempty"`
	Passed *int `json:"passed,omitempty"`

	// Of a call or a program.
	Returned *int64 `json:"returned,omitempty"`
	Rule     string `json:"rule,omitempty"` // "passes by returning 0"
	Unloaded *bool  `json:"unloaded,omitempty"`

	// Of a launch.
	Compared      *int        `json:"compared,omitempty"` // elements
	Tolerances    []Tolerance `json:"tolerances,omitempty"`
	Saved         []string    `json:"saved,omitempty"`
	Mismatch      *Mismatch   `json:"mismatch,omitempty"`
	KernelSeconds *Timing     `json:"kernel_seconds,omitempty"`
	Resources     *Resources  `json:"resources,omitempty"`

	// Reference names what the step was judged against. Speedup is that reference's median time over the step's.
	Reference string  `json:"reference,omitempty"`
	Speedup   float64 `json:"speedup,omitempty"`
	// Inputs gives the shapes, or the files, of a timed step's inputs.
	Inputs string `json:"inputs,omitempty"`
	// Sweep names the check of which this step is one variant, or one test.
	Sweep string `json:"sweep,omitempty"`

	// Device and Protections describe the step's process. A report lists them once.
	Device      *driver.Info `json:"-"`
	Protections []string     `json:"-"`
	// Err is what SetError was given.
	Err error `json:"-"`
}

// Fault is the way in which a step's code crashed, hung or broke a rule.
type Fault struct {
	Kind     driver.FaultKind `json:"kind"`
	Signal   string           `json:"signal,omitempty"`
	Address  string           `json:"address,omitempty"`
	ExitCode *int             `json:"exit_code,omitempty"`
	Frames   []driver.Frame   `json:"frames,omitempty"`
	Launches []string         `json:"launches,omitempty"`
	// Source quotes the lines that the message names.
	Source []driver.SourceLine `json:"source,omitempty"`
}

// Mismatch is the first buffer of a launch that differs from what was wanted.
type Mismatch struct {
	Arg      int    `json:"arg"`   // from 0
	Count    int    `json:"count"` // of elements that differ
	First    int    `json:"first"` // index
	Got      Number `json:"got"`
	Want     Number `json:"want"`
	MaxError Number `json:"max_error"`
	// Where says how the wrong elements lie: "all in row 3", "the last 24", "everywhere".
	Where string `json:"where,omitempty"`
}

// Tolerance is what a buffer of floats was compared with.
type Tolerance struct {
	Arg  int    `json:"arg"`
	Rtol Number `json:"rtol"`
	Atol Number `json:"atol"`
	// SmallAtol, if set, replaced Atol for wanted values up to SmallUpTo in magnitude.
	SmallAtol Number `json:"small_atol,omitempty"`
	SmallUpTo Number `json:"small_up_to,omitempty"`
}

// Number is a value as text, so that a 64-bit integer keeps every digit. JSON
// holds it as a number if it is one, and otherwise ("NaN", "+Inf", "(1+2i)") as a string.
type Number string

// Float returns the shortest Number that tells v from its neighbours among floats of that many bits.
func Float(v float64, bits int) Number { return Number(strconv.FormatFloat(v, 'g', -1, bits)) }

// MarshalJSON implements json.Marshaler.
func (n Number) MarshalJSON() ([]byte, error) {
	if number, err := json.Marshal(json.Number(n)); err == nil {
		return number, nil
	}
	return json.Marshal(string(n))
}

// UnmarshalJSON implements json.Unmarshaler.
func (n *Number) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(n))
	}
	*n = Number(data)
	return nil
}

// Timing summarises N timed runs, in seconds. A tenth took less than P10, and a tenth more than P90.
type Timing struct {
	Min    float64 `json:"min"`
	P10    float64 `json:"p10,omitempty"`
	Median float64 `json:"median"`
	P90    float64 `json:"p90,omitempty"`
	N      int     `json:"n"`
}

// Resources are what a kernel takes of a multiprocessor.
type Resources = driver.Resources

// FullName is "plugin/name", or the name alone where there is no plugin.
func FullName(plugin, name string) string {
	if plugin == "" {
		return name
	}
	return plugin + "/" + name
}

// SetError gives the step the status, message, fault and output that err stands
// for. A nil err makes it a pass.
func (s *Step) SetError(phase Phase, err error) {
	s.Status = StatusOf(err)
	if err == nil {
		return
	}
	s.Phase, s.Message, s.Err = phase, err.Error(), err
	if errors.Is(err, driver.ErrSupervisorDied) {
		s.Message = driver.ErrSupervisorDied.Error()
	} else if fault, ok := errors.AsType[*driver.Fault](err); ok {
		s.Message, s.Fault = fault.Message, describe(fault)
		if fault.Output != "" {
			s.Output = fault.Output
		}
	} else if failed, ok := errors.AsType[*driver.CompileError](err); ok {
		s.Phase, s.Hint = Compile, failed.Hint
		if failed.Log != "" {
			s.Message = strings.TrimSpace(strings.TrimSuffix(s.Message, strings.TrimSpace(failed.Log)))
			s.Output = failed.Log
		}
	}
}

func describe(f *driver.Fault) *Fault {
	out := &Fault{Kind: f.Kind, Signal: f.Signal, ExitCode: f.ExitCode, Frames: f.Frames, Launches: f.Launches, Source: f.Source}
	if f.Address != nil {
		out.Address = fmt.Sprintf("%#x", *f.Address)
	}
	return out
}
