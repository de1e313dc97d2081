package manifest

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/hiploader/hiploader/hip"
	"github.com/hiploader/hiploader/hip/driver"
	"github.com/hiploader/hiploader/internal/engine/launch"
)

func text(value any) (string, error) {
	if s, ok := value.(string); ok && s != "" {
		return s, nil
	}
	return "", errors.New("expected text in quotes, and not empty")
}

// word is a value as it would be typed on the command line.
func word(value any) (string, error) {
	switch value.(type) {
	case string, int64, float64, bool:
		return fmt.Sprint(value), nil
	}
	return "", errors.New("expected text or a number")
}

// words takes a list, or one value for a list of one.
func words(value any) (list []string, err error) {
	items, ok := value.([]any)
	if !ok {
		items = []any{value}
	}
	list = make([]string, len(items))
	for i, item := range items {
		if list[i], err = word(item); err != nil {
			return nil, errors.New(`expected a list of text, as in ["a", "b"]`)
		}
	}
	return list, nil
}

// assignments takes ["N=4"] or {N = 4}.
func assignments(value any) (list []string, err error) {
	pairs, ok := value.(table)
	if !ok {
		return words(value)
	}
	for _, name := range slices.Sorted(maps.Keys(pairs)) {
		assigned, err := macroValue(pairs[name])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		list = append(list, name+"="+assigned)
	}
	return list, nil
}

func macroValue(value any) (string, error) {
	text, err := word(value)
	if _, isFloat := value.(float64); isFloat && !strings.ContainsAny(text, ".eIN") {
		text += ".0" // a macro of 2 would divide as an integer
	}
	return text, err
}

func flag(value any) (bool, error) {
	if truth, ok := value.(bool); ok {
		return truth, nil
	}
	return false, errors.New("expected true or false, without quotes")
}

func count(value any) (int, error) {
	if n, err := strconv.Atoi(fmt.Sprint(value)); err == nil && n >= 0 {
		return n, nil
	}
	return 0, errors.New("expected a whole number that is not negative")
}

func tolerance(value any) (*float64, error) {
	if x, err := strconv.ParseFloat(fmt.Sprint(value), 64); err == nil && x >= 0 && !math.IsInf(x, 0) {
		return &x, nil
	}
	return nil, errors.New("expected a number that is finite and not negative, such as 1e-5")
}

func duration(value any) (time.Duration, error) {
	if d, err := time.ParseDuration(fmt.Sprint(value)); err == nil && d > 0 {
		return d, nil
	}
	return 0, errors.New(`expected a positive time with its unit, such as "500ms", "5s" or "2m"`)
}

func size(value any) (int64, error) {
	if n, err := humanize.ParseBytes(fmt.Sprint(value)); err == nil && n <= math.MaxInt64 {
		return int64(n), nil
	}
	return 0, errors.New(`expected a size, such as 4096 or "512MiB"`)
}

func dim(value any) (hip.Dim3, error) {
	extents, _ := words(value)
	d, err := launch.ParseDim(strings.Join(extents, ","))
	const expected = "expected one to three whole numbers from 1 up, such as 256 or [16, 16]"
	if errors.Is(err, driver.InvalidConfiguration) {
		return d, driver.Errorf(driver.InvalidConfiguration, expected)
	} else if err != nil {
		return d, errors.New(expected)
	}
	return d, nil
}

func oneOf[T ~string](choices ...T) func(any) (T, error) {
	return func(value any) (T, error) {
		given := T(fmt.Sprint(value))
		if slices.Contains(choices, given) {
			return given, nil
		}
		known := make([]string, len(choices))
		for i, choice := range choices {
			known[i] = string(choice)
		}
		return "", unknown("value", string(given), known)
	}
}
