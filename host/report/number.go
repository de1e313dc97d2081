package report

import (
	"encoding/json"
	"strconv"
)

// Number is a value as text, so that a 64-bit integer keeps every digit. JSON
// holds it as a number if it is one, and otherwise ("NaN", "+Inf", "(1+2i)") as a string.
type Number string

// Float returns the shortest Number that tells v from its neighbours among floats of that many bits.
func Float(v float64, bits int) Number { return Number(strconv.FormatFloat(v, 'g', -1, bits)) }

// MarshalJSON implements json.Marshaler.
func (n Number) MarshalJSON() ([]byte, error) {
	if number, err := json.Marshal(json.Number(n)); err == nil {
		return number, nil
	}
	return json.Marshal(string(n))
}

// UnmarshalJSON implements json.Unmarshaler.
func (n *Number) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(n))
	}
	*n = Number(data)
	return nil
}
