package report_test

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host/report"
)

func crashed() report.Step {
	s := report.Step{Plugin: "lazyload", Name: "lazyLoad", PID: 7, Seconds: 0.002, Rule: "passes by returning 0", Command: "loader call bad.c"}
	s.SetError(report.Call, fmt.Errorf("calling: %w", &driver.Fault{
		Kind: driver.Crash, Message: "null pointer write", Signal: "SIGSEGV", Address: new(uint64(0)), Output: "filling\n",
		Frames: []driver.Frame{{Function: "fill", File: "bad.c", Line: 3}, {Function: "fill", File: "bad.c", Line: 3}, {Function: "start", Module: "libc.so.6"}},
	}))
	return s
}

func TestErrorsBecomeVerdicts(t *testing.T) {
	for _, c := range []struct {
		err    error
		status report.Status
		code   int
	}{
		{nil, report.Pass, 0},
		{errors.New("no such file"), report.Error, 2},
		{&driver.Fault{Kind: driver.Crash, Cause: driver.ErrSupervisorDied}, report.Error, 2},
		{&driver.CompileError{Message: "does not compile"}, report.Error, 2},
		{fmt.Errorf("wrapped: %w", &driver.Fault{Kind: driver.Timeout}), report.Faulted, 3},
		{&driver.UnavailableError{Reason: "no compiler"}, report.Unavailable, 4},
	} {
		var s report.Step
		s.SetError(report.Load, c.err)
		assert.Equal(t, c.status, s.Status)
		assert.Equal(t, c.code, s.Status.ExitCode())
	}

	var s report.Step
	s.SetError(report.Load, &driver.CompileError{Message: "a.hip does not compile", Log: "a.hip:1: error\n"})
	assert.Equal(t, []string{"compile", "a.hip does not compile", "a.hip:1: error\n"}, []string{string(s.Phase), s.Message, s.Output})
}

func TestAStepWithNoVerdictIsNoPass(t *testing.T) {
	r := report.New()
	r.Add(report.Step{Name: "forgotten"})
	assert.Equal(t, 2, r.ExitCode())
}

func TestJSON(t *testing.T) {
	r := report.New()
	r.HostPID = 1
	r.Add(report.Step{
		Name: "f<int>", Status: report.Fail, PID: 6, Compared: new(4), Protections: []string{"landlock", "seccomp"},
		Device:   &driver.Info{Target: driver.Target{Backend: driver.CPU, Arch: "x86-64"}, Name: "A CPU"},
		Mismatch: &report.Mismatch{Count: 1, Got: report.Float(math.NaN(), 32), Want: "18446744073709551615", MaxError: report.Float(math.Inf(1), 64)},
	})
	second := crashed()
	second.Protections = []string{"seccomp"}
	r.Add(second)

	var out bytes.Buffer
	require.NoError(t, r.WriteJSON(&out))
	assert.JSONEq(t, `{"schema": 1, "status": "fault", "host_pid": 1, "protections": ["seccomp"],
		"device": {"backend": "cpu", "name": "A CPU", "arch": "x86-64", "ordinal": 0, "memory_bytes": 0, "multiprocessors": 0},
		"steps": [
			{"name": "f<int>", "status": "fail", "pid": 6, "seconds": 0, "compared": 4,
			 "mismatch": {"arg": 0, "count": 1, "first": 0, "got": "NaN", "want": 18446744073709551615, "max_error": "+Inf"}},
			{"plugin": "lazyload", "name": "lazyLoad", "status": "fault", "pid": 7, "seconds": 0.002, "phase": "call",
			 "message": "null pointer write", "output": "filling\n", "rule": "passes by returning 0", "command": "loader call bad.c",
			 "fault": {"kind": "crash", "signal": "SIGSEGV", "address": "0x0", "frames": [
				{"function": "fill", "file": "bad.c", "line": 3}, {"function": "fill", "file": "bad.c", "line": 3}, {"function": "start", "module": "libc.so.6"}]}}]}`,
		out.String())

	back, err := report.Read(strings.NewReader("\ufeff" + out.String()))
	require.NoError(t, err)
	assert.Equal(t, r.Steps[0].Mismatch, back.Steps[0].Mismatch)
}

func TestACrashAsAPersonSeesIt(t *testing.T) {
	r, s := report.New(), crashed()
	s.Protections = []string{"landlock"}
	r.Add(s)
	r.Seconds = 0.25
	var out bytes.Buffer
	var p report.Printer
	p.Step(&out, &s)
	p.Summary(&out, r)
	assert.Equal(t, `FAULT lazyload/lazyLoad     2 ms  null pointer write
      fault     crash in call, SIGSEGV, address 0x0
      stack     #0 fill at bad.c:3 (2 times)
                #2 start in libc.so.6
      rule      passes by returning 0
      output    | filling
      repeat    loader call bad.c

protections: landlock
FAULT: 0 passed, 1 fault in 250 ms
`, out.String())
}

func TestAnyBytesStayText(t *testing.T) {
	nasty := rapid.SampledFrom([]string{"\x00", "\x1b[2J", "\r", "\nPASS: ", "]]>", "<&\"", "\xff", "\u009b", "\u202e", "\ufffe", "é", "a"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(nasty).Draw(t, "pieces"), "")
		s := report.Step{
			Plugin: text, Name: text, Status: report.Faulted, Message: text, Output: text, Hint: text, Command: text, Rule: text, Saved: []string{text},
			Fault: &report.Fault{Kind: driver.FaultKind(text), Signal: text, Launches: []string{text}, Frames: []driver.Frame{{Function: text, File: text}}},
		}
		r := report.New()
		r.Add(s)

		var terminal, junit, document, line bytes.Buffer
		new(report.Printer).Step(&terminal, &s)
		require.True(t, utf8.Valid(terminal.Bytes()))
		require.False(t, strings.ContainsFunc(terminal.String(), func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }))
		require.NotContains(t, terminal.String(), "\nPASS")

		require.NoError(t, errors.Join(r.WriteJUnit(&junit), r.WriteJSON(&document), s.WriteLine(&line)))
		require.NoError(t, xml.Unmarshal(junit.Bytes(), new(struct{})))
		require.True(t, json.Valid(document.Bytes()))
		require.Equal(t, 1, bytes.Count(line.Bytes(), []byte("\n")))
	})
}

func TestJUnitCountsAnInterruptAsAnError(t *testing.T) {
	r := report.New()
	r.Add(report.Step{Name: "good", Status: report.Pass})
	r.Add(crashed())
	r.SetError(errors.New("interrupted"))
	var out bytes.Buffer
	require.NoError(t, r.WriteJUnit(&out))
	assert.Contains(t, out.String(), `tests="3" failures="1" errors="1"`)
	assert.Contains(t, out.String(), `<failure type="fault" message="null pointer write">`)
	assert.Contains(t, out.String(), `<error type="error" message="interrupted">`)
}
