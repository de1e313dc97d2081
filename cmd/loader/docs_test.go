package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/host/report"
)

func eachPage(t *testing.T, test func(t *testing.T, text string)) {
	pages, err := filepath.Glob("../../docs/*.md")
	require.NoError(t, err)
	readme, _ := filepath.Glob("../../README.md")
	for _, page := range append(readme, pages...) {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		t.Run(filepath.Base(page), func(t *testing.T) { test(t, string(text)) })
	}
}

func blocks(page, language string) (found []string) {
	for _, match := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```$").FindAllStringSubmatch(page, -1) {
		found = append(found, match[1])
	}
	return found
}

// documented is a command of a console block, and the output shown under it.
type documented struct{ command, shown string }

func documentedCommands(page string) (commands []documented) {
	for _, block := range blocks(page, "console") {
		for _, entry := range strings.Split("\n"+block, "\n$ ")[1:] {
			command := regexp.MustCompile(`^(.*\\\n)*.*`).FindString(entry)
			commands = append(commands, documented{command, entry[len(command):]})
		}
	}
	return commands
}

var (
	summaryLine = regexp.MustCompile(`(?m)^(PASS|FAIL|ERROR|FAULT|UNAVAILABLE): |^loader: `)
	stepLine    = regexp.MustCompile(`(?m)^(PASS|FAIL|ERROR|FAULT|UNAVAILABLE) +\S+`)
	// These would run this test again, or for minutes. Make only checks that it could.
	longTarget = regexp.MustCompile(`\bmake (test|test-gpu|bench|soak|lint)\b`)
)

func (d documented) exitCode() int {
	if match := summaryLine.FindStringSubmatch(d.shown); match != nil {
		return report.Status(strings.ToLower(match[1])).ExitCode()
	}
	return 0
}

// TestDocumentedCommands runs each page's commands in one shell, in a copy of
// the tree. Each must give the exit code and the steps that the page shows.
func TestDocumentedCommands(t *testing.T) {
	tree := copyTree(t)
	original, err := filepath.Glob(tree + "/*")
	require.NoError(t, err)
	env := userEnvironment(t)

	eachPage(t, func(t *testing.T, page string) {
		commands, results := documentedCommands(page), t.TempDir()
		var script strings.Builder
		for i, d := range commands {
			command := longTarget.ReplaceAllString(d.command, "make --dry-run $1")
			fmt.Fprintf(&script, "{ %s\n} >'%s/%d' 2>&1; echo $? >'%[2]s/%[3]d.code'\n", command, results, i)
		}
		shell := []string{"bash", "-o", "pipefail", "-c", script.String()}
		if strings.Contains(script.String(), "sbatch ") {
			shell = append([]string{slurmWrapper(t)}, shell...)
		}
		if _, err := exec.LookPath("cmake"); err != nil && strings.Contains(script.String(), "cmake ") && os.Getenv("CI") != "true" {
			t.Skip("CMake is not installed")
		}
		run(t, tree, env, shell...)

		for i, d := range commands {
			output, _ := os.ReadFile(fmt.Sprintf("%s/%d", results, i))
			code, _ := os.ReadFile(fmt.Sprintf("%s/%d.code", results, i))
			require.Equal(t, fmt.Sprintln(d.exitCode()), string(code), "exit code of $ %s\n%s", d.command, output)
			assert.Subset(t, stepLine.FindAllString(string(output), -1), stepLine.FindAllString(d.shown, -1), "steps of $ %s\n%s", d.command, output)
		}
		made, _ := filepath.Glob(tree + "/*")
		for _, path := range made {
			if !slices.Contains(original, path) && filepath.Base(path) != "bin" {
				require.NoError(t, os.RemoveAll(path))
			}
		}
	})
}

// TestDocumentedGo checks that each Go block is an excerpt of code that tests run.
func TestDocumentedGo(t *testing.T) {
	var tested []string
	runByTests := regexp.MustCompile(`/(examples|plugins|templates|cmd/loader-plugin-[^/]*)/.*\.go|/example.*_test\.go$`)
	require.NoError(t, filepath.WalkDir("../..", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !runByTests.MatchString(path) {
			return err
		}
		text, err := os.ReadFile(path)
		tested = append(tested, squeeze(string(text)))
		return err
	}))
	gap := regexp.MustCompile(`(?m)^\s*// \.\.\.$`)
	eachPage(t, func(t *testing.T, page string) {
		for _, block := range blocks(page, "go") {
			for _, excerpt := range gap.Split(block, -1) {
				found := slices.ContainsFunc(tested, func(code string) bool { return strings.Contains(code, squeeze(excerpt)) })
				assert.True(t, found, "no example holds:\n%s", excerpt)
			}
		}
	})
}

func squeeze(code string) string { return strings.Join(strings.Fields(code), " ") }
