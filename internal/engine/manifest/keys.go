package manifest

import (
	"errors"
	"strings"
	"time"

	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/engine/sweep"
)

// kind is what a check does, or what a key is for.
type kind string

const (
	either   kind = ""
	launches kind = "launch"
	calls    kind = "call"
	programs kind = "program"
)

type key struct {
	kind kind
	set  func(d *draft, value any) error
}

// field is a key that is parsed into one field of a draft.
func field[T any](k kind, parse func(any) (T, error), target func(*draft) *T) key {
	return key{k, func(d *draft, value any) (err error) {
		*target(d), err = parse(value)
		return err
	}}
}

var (
	faultKind = oneOf(driver.FaultKinds...)
	phase     = oneOf(driver.Phases...)
	backend   = oneOf(driver.Auto, driver.CPU, driver.NVIDIA, driver.AMD)
)

var keys = map[string]key{
	"name":            field(either, text, func(d *draft) *string { return &d.check.Name }),
	"source":          field(either, words, func(d *draft) *[]string { return &d.files }),
	"library":         field(either, words, func(d *draft) *[]string { return &d.files }),
	"code":            field(either, text, func(d *draft) *string { return &d.code }),
	"filename":        field(either, sourceName, func(d *draft) *string { return &d.filename }),
	"args":            field(either, words, func(d *draft) *[]string { return &d.args }),
	"include":         field(either, words, func(d *draft) *[]string { return &d.includes }),
	"define":          field(either, assignments, func(d *draft) *[]string { return &d.defines }),
	"option":          field(either, words, func(d *draft) *[]string { return &d.options }),
	"timeout":         field(either, duration, func(d *draft) *time.Duration { return &d.check.Timeout }),
	"compile-timeout": field(either, duration, func(d *draft) *time.Duration { return &d.check.CompileTimeout }),
	"memory":          field(either, size, func(d *draft) *int64 { return &d.check.MemoryLimit }),
	"scratch":         field(either, size, func(d *draft) *int64 { return &d.check.ScratchLimit }),
	"processes":       field(either, count, func(d *draft) *int { return &d.check.ProcessLimit }),
	"backend":         field(either, backend, func(d *draft) *driver.Backend { return &d.check.Backend }),
	"warp-size":       field(either, warpSize, func(d *draft) *int { return &d.check.WarpSize }),
	"sanitize":        field(either, oneOf(driver.SanitizeLevels...), func(d *draft) *driver.Sanitize { return &d.check.Sanitize }),
	"env":             field(either, harmlessEnv, func(d *draft) *[]string { return &d.check.Env }),
	"fault":           field(either, faultKind, func(d *draft) *driver.FaultKind { return &d.check.Expect.Fault }),
	"runs":            field(either, count, func(d *draft) *int { return &d.check.Runs }),
	"phase":           field(either, phase, func(d *draft) *report.Phase { return &d.check.Expect.Phase }),

	"kernel":      field(launches, text, func(d *draft) *string { return &d.launch.Kernel }),
	"grid":        field(launches, dim, func(d *draft) *driver.Dim3 { return &d.launch.Shape.Grid }),
	"block":       field(launches, dim, func(d *draft) *driver.Dim3 { return &d.launch.Shape.Block }),
	"shared":      field(launches, size, func(d *draft) *int64 { return &d.shared }),
	"cooperative": field(launches, flag, func(d *draft) *bool { return &d.launch.Shape.Cooperative }),
	"set":         field(launches, assignments, func(d *draft) *[]string { return &d.set }),
	"rtol":        field(either, tolerance, func(d *draft) **float64 { return &d.check.Args.Rtol }),
	"atol":        field(either, tolerance, func(d *draft) **float64 { return &d.check.Args.Atol }),
	"seed":        field(either, count, func(d *draft) *int { return &d.seed }),
	"repeat":      field(either, count, func(d *draft) *int { return &d.check.Timing.Repeat }),
	"reference":   field(either, text, func(d *draft) *string { return &d.reference }),
	"sweep":       field(either, sweeps, func(d *draft) *sweep.Sweep { return &d.sweep }),
	"warm-cache":  field(either, flag, func(d *draft) *bool { return &d.check.Timing.WarmCache }),

	"symbol":       field(calls, text, func(d *draft) *string { return &d.call.Symbol }),
	"expect":       field(calls, word, func(d *draft) *string { return &d.check.Expect.Result }),
	"returns":      field(calls, oneOf("int", "void", "bool"), func(d *draft) *string { return &d.check.Expect.Returns }),
	"link":         field(calls, flag, func(d *draft) *bool { return &d.link }),
	"link-library": field(calls, words, func(d *draft) *[]string { return &d.libraries }),
	"library-path": field(calls, words, func(d *draft) *[]string { return &d.libraryPaths }),

	"program":   field(programs, text, func(d *draft) *string { return &d.program.Path }),
	"each-test": field(programs, flag, func(d *draft) *bool { return &d.program.EachTest }),
}

// otherSpellings are the flags' short names, and the plurals that lists invite.
var otherSpellings = map[string]string{
	"I": "include", "D": "define", "l": "link-library", "L": "library-path",
	"arg": "args", "sources": "source", "includes": "include", "defines": "define", "options": "option",
}

func canonical(name string) string {
	if other, ok := otherSpellings[name]; ok {
		return other
	}
	return strings.ReplaceAll(name, "_", "-")
}

func warpSize(value any) (int, error) {
	if n, _ := count(value); n == 32 || n == 64 {
		return n, nil
	}
	return 0, errors.New("expected 32 or 64")
}
