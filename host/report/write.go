package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
)

// WriteJSON writes v as one indented document.
func WriteJSON(w io.Writer, v any) error { return encoder(w, "  ").Encode(v) }

// WriteLine writes the step as one line of JSON, in one Write.
func (s *Step) WriteLine(w io.Writer) error { return encoder(w, "").Encode(s) }

// WriteJSON writes the report as one document. It encodes a step at a time, so
// that a long report is never in memory twice.
func (r *Report) WriteJSON(w io.Writer) error {
	head := *r
	head.Steps = []Step{}
	var piece bytes.Buffer
	if err := WriteJSON(&piece, head); err != nil {
		return err
	}
	const tail = "]\n}\n"     // steps is the last field
	out := bufio.NewWriter(w) // it keeps the first error for Flush
	fmt.Fprintf(out, "%s", bytes.TrimSuffix(piece.Bytes(), []byte(tail)))
	comma, lastLine := "", ""
	for i := range r.Steps {
		piece.Reset()
		if err := r.Steps[i].WriteLine(&piece); err != nil {
			return err
		}
		fmt.Fprintf(out, "%s\n    %s", comma, bytes.TrimSpace(piece.Bytes()))
		comma, lastLine = ",", "\n  "
	}
	fmt.Fprint(out, lastLine, tail)
	return out.Flush()
}

func encoder(w io.Writer, indent string) *json.Encoder {
	e := json.NewEncoder(w)
	e.SetEscapeHTML(false) // "scale<float>" stays readable
	e.SetIndent("", indent)
	return e
}
