package faults

import (
	"time"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host/report"
)

// verdict is what a step has to say. Its texts are regular expressions.
type verdict struct {
	status  report.Status // a fault, if empty
	kind    driver.FaultKind
	phase   report.Phase // the call or the launch, if empty
	signal  string
	message string
	output  string
	hint    string
}

const (
	hangLimit   = 300 * time.Millisecond
	memoryLimit = 128 << 20
)

var libraries = map[string]verdict{
	"healthy.c":             {status: report.Pass, output: `^all is well\n$`},
	"null_write.c":          {kind: driver.Crash, signal: "SIGSEGV", message: `^null pointer (write|access) in fill \(null_write.c:5\)$`, output: `^filling the table$`},
	"stack_overflow.c":      {kind: driver.Crash, signal: "SIGSEGV", message: `^stack overflow in descend \(stack_overflow.c:\d\)$`},
	"abort.c":               {kind: driver.Crash, signal: "SIGABRT", message: `^aborted in lazyLoad \(abort.c:7\)$`, output: `^no way forward\n$`},
	"assert.c":              {kind: driver.Crash, signal: "SIGABRT", message: "^failed assertion `count > 0` in average \\(assert.c:5\\)$", output: `Assertion`},
	"exception.cc":          {kind: driver.Crash, signal: "SIGABRT", message: `^uncaught exception std::runtime_error: a model needs a layer in model::load\(int\) \(exception.cc:6\)$`},
	"divide_by_zero.c":      {kind: driver.Crash, signal: "SIGFPE", message: `in lazyLoad \(divide_by_zero.c:\d\)$`},
	"illegal_instruction.c": {kind: driver.Crash, signal: "SIGILL", message: `^illegal instruction in lazyLoad `},
	"bus_error.c":           {kind: driver.Crash, signal: "SIGBUS", message: `^bus error: (read|access) at 0x\w+ in lazyLoad \(bus_error.c:10\)$`},
	"double_free.c":         {kind: driver.Crash, signal: "SIGABRT", message: `double free.* in lazyLoad \(double_free.c:7\)$`},
	"constructor.c":         {kind: driver.Crash, signal: "SIGSEGV", phase: report.Dlopen, message: `in set_up \(constructor.c:4\)$`},
	"destructor.cc":         {kind: driver.Crash, signal: "SIGSEGV", phase: report.Dlclose, message: `in Registry::~Registry\(\) \(destructor.cc:4\)$`},
	"thread.c":              {kind: driver.Crash, signal: "SIGSEGV", message: `in work \(thread.c:5\)$`},
	"exit.c":                {kind: driver.Exit, message: `^exited with status 0 in lazyLoad \(exit.c:7\)$`, output: `^leaving early$`},
	"exit_at_once.c":        {kind: driver.Exit, message: `^exited with status 0 in lazyLoad `, output: `^leaving at once$`},
	"endless_loop.c":        {kind: driver.Timeout, message: `in lazyLoad \(endless_loop.c:7\)$`},
	"deadlock.c":            {kind: driver.Timeout, message: `in update \(deadlock.c:9\)$`},
	"suspend.c":             {kind: driver.Timeout, message: `stopped by a signal, in lazyLoad \(suspend.c:9\)$`},
	"ignore_sigterm.c":      {kind: driver.Timeout, message: `in lazyLoad \(ignore_sigterm.c:8\)$`},
	"memory_growth.c":       {kind: driver.MemoryExhausted, message: `^used more than 128 MiB of memory \(raise the limit with --memory\), in lazyLoad `},
	"flood.c":               {status: report.Pass, output: `(?s)^first line\n.*bytes left out.*last line\n$`},
	"close_descriptors.c":   {kind: driver.Protocol, message: `^closed file descriptors`},
	"child_left_running.c":  {status: report.Pass, output: `^child \d+\n$`},
	"scribble.c":            {kind: driver.Protocol, message: `overwritten`},
	"forbidden_write.c":     {status: report.Fail, hint: `--allow-write .*faults`},
	"unasked_fault.hip":     {kind: driver.OutOfBounds},
}

// kernelCase is a launch of one block.
type kernelCase struct {
	file, kernel string
	threads      int
	args         []string
	cpuOnly      bool
	verdict
}

var kernels = map[string]kernelCase{
	"healthy":           {"healthy.hip", "fill", 32, []string{"i32:32,want=7", "32"}, false, verdict{status: report.Pass}},
	"null pointer":      {"pointer.hip", "poke", 1, []string{"0"}, false, verdict{kind: driver.OutOfBounds, message: `poke`}},
	"wild pointer":      {"pointer.hip", "poke", 1, []string{"78187493520"}, false, verdict{kind: driver.OutOfBounds, message: `poke`}},
	"write past end":    {"bounds.hip", "write_at", 1, []string{"i32:10", "10"}, false, verdict{kind: driver.OutOfBounds, message: `argument 1`}},
	"write before":      {"bounds.hip", "write_at", 1, []string{"i32:10", "-1"}, false, verdict{kind: driver.OutOfBounds, message: `argument 1`}},
	"read past padding": {"bounds.hip", "read_at", 1, []string{"i32:1", "i32:64,fill=0", "64"}, false, verdict{kind: driver.OutOfBounds, message: `read_at`}},
	"assert":            {"assert.hip", "check", 32, []string{"31"}, false, verdict{kind: driver.DeviceAssert, message: `assert`}},
	"trap":              {"trap.hip", "give_up", 32, nil, false, verdict{kind: driver.DeviceError, message: `give_up`}},
	"endless":           {"endless.hip", "await", 1, []string{"i32:1,fill=0"}, false, verdict{kind: driver.Timeout}},
	"barrier":           {"barrier.hip", "split", 64, []string{"i32:64"}, true, verdict{kind: driver.BarrierDivergence}},
	"scribble":          {"scribble.hip", "scribble", 1, nil, true, verdict{kind: driver.Protocol, message: `overwritten`}},
}
