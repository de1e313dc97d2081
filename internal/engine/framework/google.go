package framework

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"path/filepath"
	"strings"

	"github.com/hiploader/hiploader/host/report"
)

// googleTest reads the XML report, since a program may replace what is printed.
type googleTest struct{}

const gtestReport = "--gtest_output=xml:"

type gtestCase struct {
	Name      string `xml:"name,attr"`
	Status    string `xml:"status,attr"`
	Result    string `xml:"result,attr"`
	Timestamp string `xml:"timestamp,attr"`

	Failures []string `xml:"failure"`
	Skipped  string   `xml:"skipped"`
}

// gtestCases gives each case its full name.
func gtestCases(document []byte) (cases []gtestCase, err error) {
	var suites struct {
		Suites []struct {
			Name  string      `xml:"name,attr"`
			Cases []gtestCase `xml:"testcase"`
		} `xml:"testsuite"`
	}
	// GoogleTest copies a test's bytes as they are.
	document = bytes.Map(func(r rune) rune {
		if r == 0xFFFE || r == 0xFFFF {
			return '?'
		}
		return r
	}, document)
	err = xml.Unmarshal(document, &suites)
	for _, suite := range suites.Suites {
		for _, c := range suite.Cases {
			c.Name = suite.Name + "." + c.Name
			cases = append(cases, c)
		}
	}
	return cases, err
}

func (googleTest) Reserves(arg string) bool { return strings.HasPrefix(arg, "--gtest_list_tests") }

func (googleTest) List(run func(Command) (Reply, error)) (tests []string, err error) {
	reply, err := run(Command{Args: []string{"--gtest_list_tests"}, ReportFlag: gtestReport})
	if err != nil {
		return nil, err
	}
	cases, err := gtestCases(reply.Report)
	if err != nil {
		return nil, errNoList
	}
	for _, c := range cases {
		tests = append(tests, c.Name)
	}
	return tests, nil
}

// A filter has no escapes, so any one character stands for those that mean something in it.
var gtestPattern = strings.NewReplacer(":", "?", "-", "?", "*", "?")

// ForOneTest keeps all, since the last filter wins.
func (googleTest) ForOneTest(args []string) []string { return args }

func (googleTest) Select(test string, _ []string) Command {
	return Command{Args: []string{"--gtest_filter=" + gtestPattern.Replace(test)}, ReportFlag: gtestReport}
}

func (googleTest) Judge(test string, document []byte) Verdict {
	cases, err := gtestCases(document)
	if err != nil {
		return Verdict{}
	}
	for _, c := range cases { // recent versions list what failed outside any test without a name
		if strings.HasSuffix(c.Name, ".") && len(c.Failures) > 0 {
			return Verdict{Status: report.Fail, Message: headline(c.Failures[0])}
		}
	}
	for _, c := range cases {
		switch {
		case c.Name != test || c.Status == "": // a list of tests has no status
		case len(c.Failures) > 0:
			return Verdict{Status: report.Fail, Message: headline(c.Failures[0])}
		case c.Status == "notrun":
			return Verdict{Status: report.Skip, Message: "disabled"}
		case c.Result == "skipped":
			return Verdict{Status: report.Skip, Message: cmp.Or(headline(c.Skipped), "skipped")}
		case strings.HasPrefix(c.Timestamp, "1970-") || strings.HasPrefix(c.Timestamp, "1969-"): // it is listed as completed all the same
			return Verdict{Status: report.Skip, Message: "never started: the program's global set-up skipped it"}
		default:
			return Verdict{Status: report.Pass}
		}
	}
	return Verdict{Status: report.Error, Message: "the program listed this test, but did not run it"}
}

// headline makes one line of a place, such as /src/a.cc:12, and the lines that follow it.
func headline(text string) string {
	place, rest, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if rest = strings.Join(strings.Fields(rest), " "); place == "" || rest == "" {
		return place[strings.LastIndexByte(place, filepath.Separator)+1:]
	}
	return filepath.Base(place) + ": " + rest
}
