package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"slices"
)

// WriteJUnit writes the report as JUnit XML: one suite, with a case for each
// step. Trouble outside any step is a case too, so that it never reads as a pass.
func (r *Report) WriteJUnit(w io.Writer) error {
	suite := junitSuite{Name: "loader", Time: junitTime(r.Seconds)}
	steps := r.Steps
	if r.Message != "" {
		steps = append(slices.Clip(steps), Step{Name: "run", Status: Error, Message: r.Message})
	}
	for i := range steps {
		suite.Cases = append(suite.Cases, junitCase{&steps[i]})
		switch status := steps[i].Status; {
		case isFailure(status):
			suite.Failures++
		case status == Skip:
			suite.Skipped++
		case status != Pass:
			suite.Errors++
		}
	}
	suite.Tests = len(steps)
	if _, err := io.WriteString(w, xml.Header); err != nil {
		return err
	}
	out := xml.NewEncoder(w)
	out.Indent("", "  ")
	return out.Encode(struct {
		XMLName xml.Name   `xml:"testsuites"`
		Suite   junitSuite `xml:"testsuite"`
	}{Suite: suite})
}

// isFailure is true if the tested code did wrong. JUnit calls it an error if the code could not be run.
func isFailure(s Status) bool { return s == Fail || s == Faulted }

func junitTime(seconds float64) string { return fmt.Sprintf("%.3f", seconds) }

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Errors   int         `xml:"errors,attr"`
	Skipped  int         `xml:"skipped,attr,omitempty"`
	Time     string      `xml:"time,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitProblem struct {
	Type    string `xml:"type,attr"`
	Message string `xml:"message,attr"`
	Details string `xml:",chardata"`
}

type junitSkip struct {
	Message string `xml:"message,attr"`
}

// junitCase makes its text only as it is written, which keeps a long report small.
type junitCase struct{ step *Step }

func (c junitCase) MarshalXML(e *xml.Encoder, start xml.StartElement) error {
	s := c.step
	element := struct {
		Class   string        `xml:"classname,attr"`
		Name    string        `xml:"name,attr"`
		Time    string        `xml:"time,attr"`
		Failure *junitProblem `xml:"failure"`
		Error   *junitProblem `xml:"error"`
		Skipped *junitSkip    `xml:"skipped"`
		Output  string        `xml:"system-out,omitempty"`
	}{Class: Line(cmp.Or(s.Plugin, "loader")), Name: Line(s.Name), Time: junitTime(s.Seconds), Output: Text(s.Output)}
	if s.Status == Skip {
		element.Skipped = &junitSkip{Text(s.Message)}
	} else if s.Status != Pass {
		problem := &junitProblem{Type: string(s.Status), Message: Text(s.Message), Details: explain(s, false)}
		if isFailure(s.Status) {
			element.Failure = problem
		} else {
			element.Error = problem
		}
	}
	return e.EncodeElement(element, start)
}
