package framework

import (
	"encoding/xml"
	"strings"

	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/text/lazy"
)

// catch2 is versions 2 and 3. It reads the console's report, since the others hold back what a test prints, and lose it in a crash.
type catch2 struct{}

const catchReport = "--out="

var (
	// Version 2 lists on standard output, where the place tells a test from what the program itself prints.
	catchListed   = lazy.Regexp(`(?m)^(?:"(#.*)"|(.*))\t@.*:\d+$`)
	catchComplete = lazy.Regexp(`=|^(-[sbeia#]+|--(success|break|nothrow|invisibles|abort|filenames-as-tags|skip-benchmarks))$`) // options that take no further word
	catchReserved = lazy.Regexp(`^(-[rolt]|--reporter|--out|--list-[\w-]+)([=:]|$)`)
	catchSpecial  = lazy.Regexp(`^[-@#]|[\\,\[\]"~]`)
	catchTotals   = lazy.Regexp(`(?m)^(?:All tests passed \(.* in (\d+) test cases?\)|test cases: +(\d+)(.*)|No tests ran)$`)
	catchFailed   = lazy.Regexp(`[1-9]\d* failed( \||$)`)
	catchFailure  = lazy.Regexp(`(?m)^(.+:\d+): FAILED:\n((?:.+\n)*)`)
	catchSkip     = lazy.Regexp(`(?m)^(.+:\d+): SKIPPED:\n(?:explicitly with messages?:\n)?((?:.+\n)*)`)
)

func (catch2) Reserves(arg string) bool { return catchReserved().MatchString(arg) }

func (catch2) List(run func(Command) (Reply, error)) (tests []string, err error) {
	reply, err := run(Command{Args: []string{"--list-tests", "--reporter", "xml"}, ReportFlag: catchReport})
	if err != nil {
		return nil, err
	}
	var version3 struct {
		XMLName xml.Name `xml:"MatchingTests"`
		Names   []string `xml:"TestCase>Name"`
	}
	if xml.Unmarshal(reply.Report, &version3) == nil {
		return version3.Names, nil
	}
	if reply, err = run(Command{Args: []string{"--list-test-names-only", "--verbosity", "high"}}); err != nil {
		return nil, err
	}
	for _, match := range catchListed().FindAllSubmatch(reply.Stdout, -1) {
		tests = append(tests, string(match[1])+string(match[2]))
	}
	if len(tests) == 0 {
		return nil, errNoList
	}
	return tests, nil
}

// ForOneTest leaves out a choice such as [a],[b], as the test's name would narrow only its last alternative.
func (catch2) ForOneTest(args []string) (kept []string) {
	for i, arg := range args {
		isValue := i > 0 && strings.HasPrefix(args[i-1], "-") && !catchComplete().MatchString(args[i-1])
		if isValue || strings.HasPrefix(arg, "-") || !strings.Contains(arg, ",") {
			kept = append(kept, arg)
		}
	}
	return kept
}

func (catch2) Select(test string, all []string) Command {
	escape := func(name string) string { return catchSpecial().ReplaceAllString(name, `\$0`) }
	args := []string{"--reporter", "console", escape(test)}
	if strings.Trim(test, "*") != test { // a wildcard, which no escape turns off
		for _, other := range all {
			if catchMatches(test, other) && !catchMatches(other, test) {
				args = append(args, "~"+escape(other))
			}
		}
	}
	return Command{Args: args, ReportFlag: catchReport}
}

// catchMatches reports whether a name, taken as a pattern, selects a test.
func catchMatches(pattern, test string) bool {
	pattern, anyStart := strings.CutPrefix(strings.ToLower(pattern), "*")
	pattern, anyEnd := strings.CutSuffix(pattern, "*")
	test = strings.ToLower(test)
	return test == pattern || anyStart && strings.HasSuffix(test, pattern) || anyEnd && strings.HasPrefix(test, pattern) ||
		anyStart && anyEnd && strings.Contains(test, pattern)
}

// allSkipped is the exit code of version 3 when no test did more than skip.
const allSkipped = 4

func (catch2) Judge(_ string, document []byte) Verdict {
	text := string(document)
	v := Verdict{Output: text}
	all := catchTotals().FindAllStringSubmatch(text, -1)
	if all == nil {
		return v
	}
	first := func(pattern lazy.Pattern, otherwise string) string {
		if match := pattern().FindStringSubmatch(text); match != nil {
			return headline(match[1] + "\n" + match[2])
		}
		return otherwise
	}
	totals := all[len(all)-1]
	count, outcomes := totals[1]+totals[2], totals[3]
	switch {
	case count == "":
		v.Status, v.Message = report.Error, "the program listed this test, but did not run it"
	case catchFailed().MatchString(outcomes):
		v.Status, v.Message = report.Fail, first(catchFailure, "the test failed")
	case count == "1" && strings.Contains(outcomes, "1 skipped"):
		v.Status, v.Message, v.ExitCode = report.Skip, first(catchSkip, "skipped"), allSkipped
	default:
		v.Status = report.Pass
	}
	if count != "" && count != "1" {
		v.Message = strings.TrimSpace(v.Message + " (Catch2 cannot select it alone, so " + count + " tests ran)")
	}
	return v
}
