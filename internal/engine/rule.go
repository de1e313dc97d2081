package engine

import (
	"fmt"
	"math/big"
	"strconv"

	"github.com/hiploader/hiploader/host/report"
	"github.com/hiploader/hiploader/internal/process/pluginpb"
)

// DefaultSymbol is the function that a [Call] calls unless it names another.
const DefaultSymbol = "lazyLoad"

// rule says which results of a function pass.
type rule struct {
	symbol string
	// returns is "int", "bool" or "void". Where the function's declared type is
	// known, that decides how many bits of its result are read.
	returns string
	want    *big.Int // nil if any positive result passes, or any at all
	wanted  string   // as in "passes by returning 0"; empty if any result does
}

func newRule(symbol, returns, expect string) (rule, error) {
	r := rule{symbol: symbol, returns: returns}
	switch {
	case returns != "int" && returns != "bool" && returns != "void":
		return r, fmt.Errorf("a function may return int, bool or void, not %q", returns)
	case returns == "void" && expect != "" && expect != "any":
		return r, fmt.Errorf("cannot expect %s from a function that returns void", expect)
	case returns == "void" || expect == "any":
	case expect == "" && symbol == DefaultSymbol && returns == "bool":
		r.wanted = "true"
	case expect == "" && symbol == DefaultSymbol:
		r.wanted = "a positive number"
	case returns == "bool":
		want, err := strconv.ParseBool(expect)
		if err != nil && expect != "" {
			return r, fmt.Errorf("cannot expect %q from a function that returns bool: want 0, 1, false, true or any", expect)
		}
		r.wanted = strconv.FormatBool(want)
		r.want = parseInteger(r.wanted)
	case expect == "":
		r.want, r.wanted = new(big.Int), "0"
	default:
		if r.want, r.wanted = parseInteger(expect), expect; r.want == nil {
			return r, fmt.Errorf("cannot expect %q: want an integer of at most 64 bits, true, false or any", expect)
		}
	}
	return r, nil
}

// parseInteger also takes true and false. It returns nil for what no C integer holds.
func parseInteger(text string) *big.Int {
	if number, isBool := map[string]int64{"false": 0, "true": 1}[text]; isBool {
		return big.NewInt(number)
	}
	if signed, err := strconv.ParseInt(text, 10, 64); err == nil {
		return big.NewInt(signed)
	}
	if unsigned, err := strconv.ParseUint(text, 10, 64); err == nil {
		return new(big.Int).SetUint64(unsigned)
	}
	return nil
}

func (r rule) needsResult() bool { return r.wanted != "" }

func (r rule) String() string {
	if !r.needsResult() {
		return "passes by surviving"
	}
	return "passes by returning " + r.wanted
}

// read returns the function's result and its spelling, or nil if it has none.
func (r rule) read(result *pluginpb.CallResult) (value *big.Int, text string) {
	switch text = result.GetValue(); {
	case r.returns == "void":
		return nil, ""
	case result.Value == nil && r.returns == "bool":
		text = strconv.Itoa(int(uint8(result.GetReturned()))) // the upper bytes are undefined
	case result.Value == nil:
		text = strconv.Itoa(int(result.GetReturned()))
	}
	if value = parseInteger(text); value != nil && r.returns == "bool" {
		text = strconv.FormatBool(value.Sign() != 0)
	}
	return parseInteger(text), text
}

// returned is the result for a step, if there is one and it fits.
func (r rule) returned(result *pluginpb.CallResult) *int64 {
	if value, _ := r.read(result); value != nil && value.IsInt64() {
		return new(value.Int64())
	}
	return nil
}

// judge gives its verdict to a step whose function returned.
func (r rule) judge(step *report.Step, result *pluginpb.CallResult) {
	value, text := r.read(result)
	step.Status, step.Message, step.Returned = report.Pass, r.symbol+" returned", r.returned(result)
	if value != nil {
		step.Message += " " + text
	}
	switch {
	case !r.needsResult():
	case result.Value == nil && r.want != nil && r.want.Cmp(big.NewInt(int64(int32(r.want.Int64())))) != 0:
		step.SetError(report.Call, fmt.Errorf("cannot expect %s, since %s is taken to return an int: build the library with -g, which records the type", r.wanted, r.symbol))
	case value == nil, r.want == nil && value.Sign() <= 0, r.want != nil && value.Cmp(r.want) != 0:
		step.Status, step.Phase = report.Fail, report.Call
		step.Message += ", want " + r.wanted
	}
}
