// Package framework knows how to make a GoogleTest or Catch2 program list its tests, run one of them, and say how that went.
package framework

import (
	"bytes"
	"errors"
	"os"
	"slices"

	"github.com/hiploader/hiploader/host/report"
)

// Command is what to add to a program's own arguments.
type Command struct {
	Args []string
	// ReportFlag, if set, is followed by the path of a file that the program writes its report to.
	ReportFlag string
}

// Reply is what a program wrote in answer to a Command.
type Reply struct{ Stdout, Report []byte }

// Verdict is what a framework says of one test.
type Verdict struct {
	// Status is Pass, Fail or Skip; Error if the program has no such test; and empty if it ended before it had finished.
	Status  report.Status
	Message string
	// Output is what the framework would have printed, had it not gone to the report.
	Output string
	// ExitCode is the one that belongs with a pass or a skip.
	ExitCode int
}

// Framework is the protocol of one test framework.
type Framework interface {
	// Reserves reports whether an argument would get in the way of those that List and Select add.
	Reserves(arg string) bool
	// List returns the names of the tests. It calls run for each time that the program must be run.
	List(run func(Command) (Reply, error)) ([]string, error)
	// ForOneTest returns those of a program's own arguments that go with Select's.
	ForOneTest(args []string) []string
	// Select runs the one test, out of all that were listed.
	Select(test string, all []string) Command
	// Judge reads the report of such a run.
	Judge(test string, report []byte) Verdict
}

var errNoList = errors.New("it gave no list")

// Detect finds the framework that a program and its libraries are built with, or nil. It runs nothing,
// since a program that has none might take a flag for a request to run all that it has.
func Detect(files []string) Framework {
	switch { // Catch2 is sometimes used with GoogleTest's mocks
	case Mentions(files, "N5Catch"):
		return catch2{}
	case Mentions(files, "gtest_list_tests", "_ZN7testing4Test"):
		return googleTest{}
	}
	return nil
}

// Mentions reports whether any of the files holds any of the short texts.
func Mentions(files []string, texts ...string) bool {
	const overlap = 64
	buffer := make([]byte, 256<<10)
	return slices.ContainsFunc(files, func(path string) bool {
		file, err := os.Open(path)
		if err != nil {
			return false
		}
		defer file.Close()
		for at := int64(0); err == nil; at += int64(len(buffer) - overlap) {
			var n int
			n, err = file.ReadAt(buffer, at)
			if slices.ContainsFunc(texts, func(text string) bool { return bytes.Contains(buffer[:n], []byte(text)) }) {
				return true
			}
		}
		return false
	})
}
