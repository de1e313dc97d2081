package engine

import (
	"fmt"
	"strconv"

	"github.com/hiploader/hiploader/host/report"
)

// DefaultSymbol is the function that a [Call] calls unless it names another.
const DefaultSymbol = "lazyLoad"

// rule says which results of a function pass.
type rule struct {
	symbol  string
	returns string // "int", "bool" or "void"
	passes  func(value int64) bool
	wanted  string // as in "passes by returning 0"; empty if any result does
}

func newRule(symbol, returns, expect string) (rule, error) {
	r := rule{symbol: symbol, returns: returns}
	switch {
	case returns != "int" && returns != "bool" && returns != "void":
		return r, fmt.Errorf("a function may return int, bool or void, not %q", returns)
	case returns == "void" && expect != "" && expect != "any":
		return r, fmt.Errorf("cannot expect %s from a function that returns void", expect)
	case returns == "void" || expect == "any":
		r.passes = func(int64) bool { return true }
		return r, nil
	case expect == "" && symbol == DefaultSymbol:
		r.passes, r.wanted = func(value int64) bool { return value > 0 }, "a positive number"
		if returns == "bool" {
			r.wanted = "true"
		}
		return r, nil
	}
	want, err := parseExpected(returns, expect)
	r.passes, r.wanted = func(value int64) bool { return value == want }, r.spell(want)
	return r, err
}

func parseExpected(returns, expect string) (int64, error) {
	if expect == "" {
		return 0, nil
	}
	if returns == "bool" {
		want, err := strconv.ParseBool(expect)
		if err != nil {
			return 0, fmt.Errorf("cannot expect %q from a function that returns bool: want 0, 1, false, true or any", expect)
		}
		return boolValue(want), nil
	}
	want, err := strconv.ParseInt(expect, 10, 32)
	if err != nil {
		return 0, fmt.Errorf("cannot expect %q: want a number that fits an int, or any", expect)
	}
	return want, nil
}

func boolValue(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

func (r rule) spell(value int64) string {
	if r.returns == "bool" {
		return strconv.FormatBool(value != 0)
	}
	return strconv.FormatInt(value, 10)
}

func (r rule) String() string {
	if r.wanted == "" {
		return "passes by surviving"
	}
	return "passes by returning " + r.wanted
}

// value reads a result, if the function has one, from its result register.
func (r rule) value(register int32) *int64 {
	switch r.returns {
	case "void":
		return nil
	case "bool":
		return new(boolValue(uint8(register) != 0)) // the upper bytes are undefined
	}
	return new(int64(register))
}

// judge gives its verdict to a step whose function returned.
func (r rule) judge(step *report.Step, register int32) {
	step.Status, step.Message = report.Pass, r.symbol+" returned"
	if step.Returned = r.value(register); step.Returned == nil {
		return
	}
	step.Message += " " + r.spell(*step.Returned)
	if !r.passes(*step.Returned) {
		step.Status, step.Phase = report.Fail, report.Call
		step.Message += ", want " + r.wanted
	}
}
