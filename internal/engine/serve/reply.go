package serve

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host/report"
)

// reply is a line of output: a step, or the mark that a request has no more.
type reply struct {
	ID json.RawMessage `json:"id"`
	*report.Step
	Device      *driver.Info `json:"device,omitempty"`
	Explanation string       `json:"explanation,omitempty"`
	End         bool         `json:"end,omitempty"`
}

// explain adds what the other commands print for the step.
func (r *reply) explain() {
	shown := *r.Step
	shown.Saved = nil // offsets in shared memory mean nothing to a person
	var text strings.Builder
	new(report.Printer).Step(&text, &shown)
	r.Device, r.Explanation = r.Step.Device, strings.TrimSuffix(text.String(), "\n")
}

func (r *reply) encode() ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(r)
	return line.Bytes(), err
}
