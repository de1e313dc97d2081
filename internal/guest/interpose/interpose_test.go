package interpose_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/device/nvidia"
	"github.com/hiploader/hiploader/internal/engine"
)

func TestMain(m *testing.M) {
	host.Main()
	m.Run()
	host.Shutdown()
}

// verdict is what a function's step has to say. Its texts are regular expressions, and notes has a line for each.
type verdict struct {
	status         report.Status
	message, notes string
}

func checkEach(t *testing.T, path string, verdicts map[string]verdict, linkOptions ...string) {
	config := engine.Config{Backend: hip.NVIDIA, Checked: true, CacheDir: t.TempDir()}
	for symbol, want := range verdicts {
		t.Run(symbol, func(t *testing.T) {
			var step report.Step
			call := engine.Call{Files: []string{path}, Symbol: symbol, LinkOptions: linkOptions}
			engine.Run(t.Context(), config, &engine.Check{Code: call, Expect: engine.Expect{Result: "1"}}, func(s report.Step) { step = s })
			var notes strings.Builder
			for _, note := range step.Notes {
				notes.WriteString(string(note.Kind) + ": " + note.Message + "\n")
			}
			assert.Equal(t, want.status, step.Status, "%s\n%s", step.Message, step.Output)
			assert.Regexp(t, want.message, step.Message)
			assert.Regexp(t, want.notes, notes.String())
		})
	}
}

func TestOnAMockDriver(t *testing.T) {
	folder := t.TempDir()
	driver, client := filepath.Join(folder, "libcuda.so.1"), filepath.Join(folder, "client.so")
	for _, args := range [][]string{{"testdata/driver.c", "-Wl,-soname,libcuda.so.1,-Bsymbolic", "-o", driver}, {"testdata/client.c", driver, "-o", client}} {
		printed, err := exec.Command("gcc", append(args, "-shared", "-fPIC")...).CombinedOutput()
		require.NoError(t, err, "%s", printed)
	}
	t.Setenv("LD_LIBRARY_PATH", folder+":"+os.Getenv("LD_LIBRARY_PATH"))
	const overrun = `^poke: write past the end of argument 1, at offset 100 of its 100 bytes$`
	checkEach(t, client, map[string]verdict{
		"right":          {report.Pass, ``, `^unchecked: poke: it ran unchanged, since there is no PTX .*\n$`},
		"overrun":        {report.Faulted, overrun, ``},
		"overrunAndHang": {report.Faulted, overrun, ``},
		"ownContext":     {report.Pass, ``, `a context that the code made itself`},
		"sharing":        {report.Pass, ``, `run without checks, since it shares device memory`},
		"asksForRange":   {report.Pass, ``, ``},
		"luckyOrder":     {report.Fail, ``, ``},
		"forks":          {report.Pass, ``, `^$`},
	})
}

func needGPU(t *testing.T) {
	if !nvidia.Installed() {
		t.Skip("it needs an NVIDIA GPU")
	}
}

func TestCorrectProgramsPassOnAGPU(t *testing.T) {
	needGPU(t)
	checkEach(t, "testdata/right.cu", map[string]verdict{
		"memoryKinds":      {report.Pass, ``, `^$`},
		"variables":        {report.Pass, ``, `^$`},
		"deviceHeap":       {report.Pass, ``, `^$`},
		"kernelKinds":      {report.Pass, ``, `address of a function`},
		"libraries":        {report.Pass, ``, `no PTX`},
		"streamsAndGraphs": {report.Pass, ``, `^unchecked: a graph: .*\n$`},
		"handshake":        {report.Pass, ``, `may have been waiting`},
		"sharing":          {report.Pass, ``, `another process`},
		"forksAndResets":   {report.Pass, ``, `^$`},
	}, "-lcublas")
}

func TestBugsAreFoundOnAGPU(t *testing.T) {
	needGPU(t)
	checkEach(t, "testdata/wrong.cu", map[string]verdict{
		"readPast":      {report.Faulted, `^pairs: read of in\[1000\], 1 past its 1,000 floats, at wrong.cu:7, block 3, thread 231$`, ``},
		"writePast":     {report.Faulted, `^poke: write of out\[1000\], 1 past its 1,000 floats, at wrong.cu:9`, ``},
		"writeFar":      {report.Faulted, `^poke: write of out\[262144\], .* at wrong.cu:9`, ``},
		"race":          {report.Faulted, `races with .* at wrong.cu:1[23]`, ``},
		"useFreed":      {report.Faulted, `which has been freed, at wrong.cu:9`, ``},
		"useHost":       {report.Faulted, `which is not in device memory, at wrong.cu:9`, ``},
		"pastManaged":   {report.Faulted, `1 past its 1,000 floats, at wrong.cu:9`, ``},
		"readUnwritten": {report.Fail, ``, `uninitialized-read: .* at wrong.cu:7`},
		"leakAndFail":   {report.Pass, ``, `^runtime-error: cudaMemcpy at wrong.cu:\d+ failed with cudaErrorInvalidValue \(1\)\nleak: .*4,000 bytes, allocated at wrong.cu:18,`},
	})
}
