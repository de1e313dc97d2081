package capi_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/sys/toolkit"
	"github.com/hiploader/hiploader/internal/sys/toolkit/toolkittest"
)

var checkName = regexp.MustCompile(`(?m)^CHECK\((\w+)\)`)

// runChecks calls each CHECK of a source in a process of its own.
func runChecks(t *testing.T, name string, configs []host.Config, options ...string) (library string) {
	needOurHeaders(t)
	library = build(t, name, options...)
	checks := checkName.FindAllStringSubmatch(source(t, name).Text, -1)
	require.NotEmpty(t, checks)
	for _, check := range checks {
		t.Run(check[1], func(t *testing.T) {
			for _, config := range configs {
				step := host.RunCall(t.Context(), config, host.Call{Path: library, Symbol: check[1]})
				requireStatus(t, report.Pass, step)
				assert.True(t, *step.Unloaded, "dlclose left the library loaded")
			}
		})
	}
	return library
}

type expectedFault struct {
	symbol  string
	kind    hip.FaultKind
	message string
}

func requireFaults(t *testing.T, library string, faults ...expectedFault) {
	for _, want := range faults {
		t.Run(want.symbol, func(t *testing.T) {
			step := host.RunCall(t.Context(), checked, host.Call{Path: library, Symbol: want.symbol})
			requireStatus(t, report.Faulted, step)
			assert.Equal(t, want.kind, step.Fault.Kind)
			assert.Contains(t, step.Message, want.message)
		})
	}
}

var (
	refusedLaunch  = expectedFault{"refusedLaunch", hip.DeviceError, "a launch was refused"}
	unawaitedFault = expectedFault{"unawaitedFault", hip.OutOfBounds, ""}
)

func TestRuntimeCalls(t *testing.T) {
	configs, onCPU := []host.Config{checked}, target(t).Backend == hip.CPU
	if onCPU {
		configs = append(configs, host.Config{})
	}
	library := runChecks(t, "runtime.hip", configs)
	requireFaults(t, library, refusedLaunch, unawaitedFault,
		expectedFault{"refusedOnAnotherThread", hip.DeviceError, "grid of 0,1,1"},
		expectedFault{"faultBeforeReset", hip.OutOfBounds, ""})
	if onCPU {
		requireFaults(t, library,
			expectedFault{"overrun", hip.OutOfBounds, "add<int>"},
			expectedFault{"farOverrun", hip.OutOfBounds, "copy: access past the end of argument 2, at offset 400 of its 40 bytes"},
			expectedFault{"managedOverrun", hip.OutOfBounds, "add<int>"},
			expectedFault{"wildHostPointer", hip.Crash, "hipMemcpy was given a bad pointer"})
	}
}

func TestModulesAndCompilation(t *testing.T) {
	runChecks(t, "modules.cc", []host.Config{checked})
}

func TestCUDASpellings(t *testing.T) {
	runChecks(t, "cuda.cu", []host.Config{checked}, "-lcuda", "-lnvrtc")
}

func TestNarrowNumbers(t *testing.T) {
	toolkittest.EachCompiler(t, func(t *testing.T) { runChecks(t, "numbers.hip", []host.Config{checked}) })
}

func TestCallsThatTheDeviceLacks(t *testing.T) {
	needOurHeaders(t)
	library := build(t, "gpu_only.hip")
	call := func(symbol string, want report.Status) string {
		step := host.RunCall(t.Context(), checked, host.Call{Path: library, Symbol: symbol})
		requireStatus(t, want, step)
		return step.Message
	}
	assert.Regexp(t, `does not support hipExtStreamCreateWithCUMask$`, call("goesOnWithout", report.Pass))
	assert.Regexp(t, `does not support hipConfigureCall; .*801`, call("returnsTheError", report.Unavailable))

	onCPU := target(t).Backend == hip.CPU
	for symbol, lacked := range map[string]string{
		"textures": "hipMallocArray", "driverArrays": "hipArrayCreate", "pools": "hipMemPoolCreate", "virtualMemory": "hipMemGetAllocationGranularity",
	} {
		if onCPU {
			assert.Contains(t, call(symbol, report.Unavailable), lacked)
		} else {
			call(symbol, report.Pass)
		}
	}
	if !onCPU {
		call("cubReduces", report.Pass)
	}
}

func TestLibrariesOpenedByNativeCode(t *testing.T) {
	outer := build(t, "plain.c")
	requireStatus(t, report.Pass, host.RunCall(t.Context(), checked, host.Call{Path: outer, Symbol: "roundTrip"}))

	first := build(t, "inner.hip", "-DVALUE_TYPE=char", "-DVALUE=7")
	second := build(t, "inner.hip", "-DVALUE_TYPE=int", "-DVALUE=70000")
	call := host.Call{Path: outer, Symbol: "main", Args: []string{first, second, first}, ReadPaths: []string{first, second}}
	step := host.RunCall(t.Context(), checked, call)
	requireStatus(t, report.Pass, step)
	assert.Equal(t, "7 70000 7 ", step.Output)
}

func TestOutsideAPlugin(t *testing.T) {
	library := buildFor(t, driver.Target{Backend: hip.CPU, Arch: cpuArch(t)}, source(t, "inner.hip"), "-DVALUE_TYPE=int", "-DVALUE=1")
	program := filepath.Join(t.TempDir(), "program")
	compiler := exec.Command("c++", "-xc", "-", "-xnone", library, "-o", program)
	compiler.Stdin = strings.NewReader(`int lazyLoad(void); int main(void) { return -lazyLoad(); }`)
	log, err := compiler.CombinedOutput()
	require.NoError(t, err, "%s", log)

	run := exec.Command(program)
	run.Env = append(os.Environ(), "HIPLOADER_RUNTIME=1 dead") // as a plugin's child inherits it
	output, _ := run.CombinedOutput()
	assert.Equal(t, 100, run.ProcessState.ExitCode(), "hipErrorNoDevice")
	assert.Contains(t, string(output), "run it with `loader call`")
}

func cpuArch(t *testing.T) string {
	devices, err := host.Devices(t.Context(), host.Config{Backend: hip.CPU})
	require.NoError(t, err)
	return devices[0].Arch
}

func TestPrebuiltCUDALibrary(t *testing.T) {
	if target(t).Backend != hip.NVIDIA {
		t.Skip("needs an NVIDIA GPU")
	}
	kit, err := toolkit.CUDA()
	require.NoError(t, err)
	nvcc, err := kit.Compiler()
	require.NoError(t, err)
	library := filepath.Join(t.TempDir(), "libprebuilt.so")
	log, err := exec.Command(nvcc, "-arch="+target(t).Arch, "-shared", "-Xcompiler=-fPIC", "testdata/prebuilt.cu", "-o", library).CombinedOutput()
	require.NoError(t, err, "%s", log)

	for _, symbol := range []string{"unused", "healthy"} {
		requireStatus(t, report.Pass, host.RunCall(t.Context(), checked, host.Call{Path: library, Symbol: symbol}))
	}
	requireFaults(t, library, refusedLaunch, unawaitedFault)
}

func TestCallsFromConstructorsAndDestructors(t *testing.T) {
	if target(t).Backend != hip.CPU {
		t.Skip("a vendor's runtime promises nothing outside main")
	}
	step := host.RunCall(t.Context(), checked, host.Call{Path: build(t, "modules.cc", "-DSTATIC_OBJECT"), Symbol: "badImages"})
	requireStatus(t, report.Pass, step)
	assert.Equal(t, "1100 1101 0 0", step.Output)
}
