package npy

import (
	"context"
	"slices"
	"sync"

	"github.com/hiploader/hiploader/internal/array"
)

// inCOrder reorders an array whose first axis varies fastest. Unlike any other,
// it is held in memory, from its first use on.
func inCOrder(stored array.Array) array.Array {
	axes := slices.DeleteFunc(slices.Clone(stored.Shape), func(extent int) bool { return extent == 1 })
	if len(axes) < 2 {
		return stored
	}
	load := sync.OnceValues(func() ([]byte, error) { return reorder(stored, axes) })
	return array.Array{Type: stored.Type, Shape: stored.Shape, Read: func(dst []byte, first int) error {
		all, err := load()
		if err == nil {
			copy(dst, all[first*stored.Type.Size:])
		}
		return err
	}}
}

func reorder(stored array.Array, axes array.Shape) ([]byte, error) {
	scatter := map[int]func(dst, src []byte, first int, axes array.Shape){
		1: scatter[uint8], 2: scatter[uint16], 4: scatter[uint32], 8: scatter[uint64], 16: scatter[[2]uint64],
	}[stored.Type.Size]
	all := make([]byte, stored.Bytes())
	return all, stored.Each(context.Background(), func(chunk []byte, first int) error {
		scatter(all, chunk, first, axes)
		return nil
	})
}

// scatter puts stored elements in their places. They come as columns along the
// first axis, which are taken several at a time so that writes share cache lines.
func scatter[T any](dstBytes, srcBytes []byte, first int, axes array.Shape) {
	dst, src := array.View[T](dstBytes), array.View[T](srcBytes)
	height, width := axes[0], axes[1:].Len()
	var places [16]int
	for len(src) > 0 {
		top := first % height
		rows, columns := min(height-top, len(src)), 1
		if rows == height {
			columns = min(len(places), len(src)/height)
		}
		for column := range columns {
			places[column] = placeInRow(first/height+column, axes[1:])
		}
		for row := range rows {
			line := dst[(top+row)*width:]
			for column, place := range places[:columns] {
				line[place] = src[column*height+row]
			}
		}
		src, first = src[rows*columns:], first+rows*columns
	}
}

// placeInRow turns an index in Fortran order into one in C order.
func placeInRow(index int, axes array.Shape) (place int) {
	for _, extent := range axes {
		place, index = place*extent+index%extent, index/extent
	}
	return place
}
