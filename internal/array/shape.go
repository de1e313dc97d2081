package array

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxElements is beyond any memory, and keeps sizes in bytes from overflowing.
const maxElements = 1 << 50

// Shape is an array's extent along each axis. The last varies fastest.
type Shape []int

// ParseShape reads the extents of a shape.
func ParseShape(extents []string) (Shape, error) {
	shape, count := Shape{}, 1
	for _, text := range extents {
		extent, err := strconv.ParseUint(text, 10, 64)
		if text == "" || strings.Trim(text, "0123456789") != "" {
			return nil, fmt.Errorf("%q is not a whole number of elements", text)
		}
		if err != nil || extent > uint64(maxElements/count) {
			return nil, fmt.Errorf("the shape %.80s is too large for any memory", strings.Join(extents, "x"))
		}
		shape, count = append(shape, int(extent)), count*max(int(extent), 1)
	}
	return shape, nil
}

// Len is the number of elements.
func (s Shape) Len() int {
	count := 1
	for _, extent := range s {
		count *= extent
	}
	return count
}

// Matches reports whether the shapes are equal. One with no axes counts as (1,).
func (s Shape) Matches(other Shape) bool {
	return slices.Equal(s, other) || len(s)+len(other) == 1 && s.Len() == other.Len()
}

// String gives a Python tuple.
func (s Shape) String() string {
	if len(s) == 1 {
		return fmt.Sprintf("(%d,)", s[0])
	}
	return "(" + commaSeparated(s) + ")"
}

// Index spells out the position of the nth element: "[2, 5]".
func (s Shape) Index(n int) string {
	index := make([]int, max(len(s), 1))
	for axis, extent := range slices.Backward(s) {
		index[axis], n = n%extent, n/extent
	}
	return "[" + commaSeparated(index) + "]"
}

func commaSeparated(numbers []int) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", ", ")
}
