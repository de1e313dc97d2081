package array

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
)

// Region bounds a set of elements, to tell what they have in common.
type Region struct {
	count, first, last int
	stride             int   // divides the distance between any two
	low, high          []int // the least and greatest index on each axis
}

// add takes indices in rising order.
func (r *Region) add(n int, shape Shape) {
	if r.count++; r.count == 1 {
		r.first, r.low, r.high = n, slices.Clone(shape), make([]int, len(shape))
	} else if r.stride != 1 {
		r.stride = gcd(r.stride, n-r.last)
	}
	r.last = n
	for axis, extent := range slices.Backward(shape) {
		r.low[axis], r.high[axis] = min(r.low[axis], n%extent), max(r.high[axis], n%extent)
		n /= extent
	}
}

func (r *Region) merge(other Region) {
	if r.count == 0 {
		*r = other
		return
	}
	if other.count == 0 {
		return
	}
	r.stride = gcd(gcd(r.stride, other.stride), max(r.first, other.first)-min(r.first, other.first))
	r.count, r.first, r.last = r.count+other.count, min(r.first, other.first), max(r.last, other.last)
	for axis := range r.low {
		r.low[axis], r.high[axis] = min(r.low[axis], other.low[axis]), max(r.high[axis], other.high[axis])
	}
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// Describe says where the elements lie in an array of that shape. It is empty if there is no pattern to speak of.
func (r *Region) Describe(shape Shape) string {
	total, span := shape.Len(), r.last-r.first+1
	// A wrong value is sometimes right by chance, so a part counts as wrong if most of it is.
	fills := func(part int) bool { return r.count >= part-part/10 }
	bounds := r.bounds(shape)
	switch {
	case r.count == 0 || total == 1:
		return ""
	case r.count == total:
		return "everywhere"
	case bounds != "" && r.count > 1:
		return "all in " + bounds
	case r.last == total-1 && r.first > total/10 && fills(span):
		return "the tail: the last " + comma(span)
	case r.count == 1:
		return ""
	case r.first == 0 && span < total-total/10 && fills(span):
		return "the head: the first " + comma(span)
	case fills(total):
		return "nearly everywhere"
	case r.stride > 1 && r.count > 2 && fills(span/r.stride+1):
		return fmt.Sprintf("one in every %s, up to %s", comma(r.stride), shape.Index(r.last))
	case fills(span):
		return "all from " + shape.Index(r.first) + " to " + shape.Index(r.last)
	}
	return "scattered from " + shape.Index(r.first) + " to " + shape.Index(r.last)
}

// bounds names the rows, the columns and the parts of further axes that hold all the elements, where those are at most half.
func (r *Region) bounds(shape Shape) (text string) {
	if r.count == 0 || len(shape) < 2 {
		return ""
	}
	for axis, extent := range shape {
		low, high := r.low[axis], r.high[axis]
		if 2*(high-low+1) > extent || extent == shape.Len() {
			continue
		}
		one, many := fmt.Sprintf("axis %d at", axis), fmt.Sprintf("axis %d from", axis)
		switch len(shape) - axis {
		case 1:
			one, many = "column", "columns"
		case 2:
			one, many = "row", "rows"
		}
		if text != "" {
			text += ", "
		}
		if low == high {
			text += fmt.Sprintf("%s %d", one, low)
		} else {
			text += fmt.Sprintf("%s %d to %d", many, low, high)
		}
	}
	return text
}

func comma(n int) string { return humanize.Comma(int64(n)) }
