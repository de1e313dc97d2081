package faults

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/engine"
	"github.com/hiploader/hiploader/internal/engine/argument"
	"github.com/hiploader/hiploader/internal/engine/launch"
)

// The CPU device and NVIDIA word each finding alike.
func TestFindingsNameTheirLines(t *testing.T) {
	backend := open(t, config()).Info().Backend
	if backend == hip.AMD {
		t.Skip("kernels for AMD get no checks in them")
	}
	kernel := func(file, name string, threads, block int, args ...string) *engine.Check {
		parsed, err := argument.Parse(args, "")
		require.NoError(t, err)
		return &engine.Check{Code: engine.Launch{Spec: launch.Spec{File: "kernels/" + file, Kernel: name, Shape: hip.Over(threads, block)}}, Args: argument.List{Args: parsed}}
	}
	function := func(symbol string) *engine.Check {
		return &engine.Check{Code: engine.Call{Files: []string{"programs/memory.hip"}, Symbol: symbol}}
	}
	for name, c := range map[string]struct {
		check  *engine.Check
		status report.Status
		text   string // a regular expression for the message, and then a line for each note
	}{
		"one past": {kernel("pairs.hip", "pairs", 1000, 256, "f32:1000,fill=1", "f32:1000", "1000"), report.Faulted,
			`^pairs: read of in\[1000\], 1 past its 1,000 floats, at pairs.hip:6, block 3, thread 231\n`},
		"shared array": {kernel("shared.hip", "shift", 128, 128, "i32:128,fill=iota"), report.Faulted,
			`^shift: read of staged\[128\], 1 past its 128 ints in shared memory, at shared.hip:6, block 0, thread 127\n`},
		"barrier": {kernel("shared.hip", "reverse", 128, 128, "i32:128,fill=iota"), report.Faulted,
			`^reverse: \w+ of staged\[\d+\] in shared memory, at shared.hip:1[12], .* races with the \w+ at shared.hip:1[12]`},
		"poison": {kernel("shared.hip", "accumulate", 128, 128, "i32:128,fill=1,want=1"), report.Fail,
			`\nuninitialized-read: accumulate: read of totals\[\d+\] in shared memory, which nothing has written, at shared.hip:17`},
		"misaligned": {kernel("misaligned.hip", "sum_four", 1, 1, "f32:16,fill=1", "6", "f32:1"), report.Faulted,
			`^sum_four: misaligned 16-byte (read|access) of values\[6\], whose address is no multiple of 16, at misaligned.hip:3`},
		"const":   {kernel("constant.hip", "square_less_two", 32, 32, "f32:32,fill=5", "f32:32,want=9"), report.Fail, `argument 1 is const float\*, but 32 of its`},
		"overrun": {function("overrun"), report.Faulted, `^store: write of values\[10\], 1 past its 10 ints, at memory.hip:4, block 0, thread 0\n`},
		"freed":   {function("useAfterFree"), report.Faulted, `^store: write of values\[3\], which has been freed, at memory.hip:4`},
		"host":    {function("hostPointer"), report.Faulted, `^store: write of values\[3\], which is not in device memory, at memory.hip:4`},
		"notes": {function("leakAndFailedCall"), report.Pass,
			`\nruntime-error: \w+Memcpy at memory.hip:31 failed with .*\nleak: a buffer of 40 bytes, allocated at memory.hip:30, was never freed\n$`},
	} {
		t.Run(name, func(t *testing.T) {
			var step report.Step
			engine.Run(t.Context(), engine.Config(config()), c.check, func(s report.Step) { step = s })
			text := step.Message + "\n"
			for _, note := range step.Notes {
				text += string(note.Kind) + ": " + note.Message + "\n"
			}
			assert.Equal(t, c.status, step.Status, step.Output)
			assert.Regexp(t, c.text, text)
		})
	}
}
