// Package round rounds sizes up to whole units, such as pages.
package round

// Units is how many units it takes to hold n, which is not negative.
func Units[T int | int64 | uint64](n, unit T) T { return (n + unit - 1) / unit }

// Up is the least multiple of unit that is not below n.
func Up[T int | int64 | uint64](n, unit T) T { return Units(n, unit) * unit }
