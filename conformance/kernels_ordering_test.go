package conformance

import (
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/hiploader/hiploader/hip"
)

var orderingChecks = kernelChecks{
	"tree_scan": func(r kernelRig) {
		in, out := uniform[int32](r, 5*512, -100, 100), zeroed[int32](r, 5*512)
		r.launch(blocksOf(5, 256, 512*4), out, put(r, in))
		require.Equal(r, tabulate(len(in), func(i int) int32 { return totalOf(in[i/512*512 : i]) }), download(r.T, out))
	},
	"shuffle_scan": func(r kernelRig) {
		in, out := uniform[int32](r, 3*1024, -100, 100), zeroed[int32](r, 3*1024)
		r.launch(blocksOf(3, 1024, 0), out, put(r, in))
		require.Equal(r, tabulate(len(in), func(i int) int32 { return totalOf(in[i/1024*1024 : i+1]) }), download(r.T, out))
	},
	"compact": func(r kernelRig) {
		in := uniform[int32](r, 5001, -1000, 1000)
		out, count := zeroed[int32](r, len(in)), zeroed[int32](r, 1)
		r.launch(hip.Over(len(in), 128), out, count, put(r, in), len(in))
		want, got := slices.DeleteFunc(in, func(x int32) bool { return x <= 0 }), download(r.T, out)[:download(r.T, count)[0]]
		slices.Sort(want)
		slices.Sort(got)
		require.Equal(r, want, got)
	},
	"bitonic_sort": func(r kernelRig) { checkBlockSort(r, uniform[int32](r, 4*512, -1e9, 1e9), 512) },
	"radix_sort":   func(r kernelRig) { checkBlockSort(r, uniform[int32](r, 4*192, 0, 1<<10), 192, 10) },
	"count_keys": func(r kernelRig) {
		const capacity = 1021
		keys, want, got := uniform[int32](r, 10_000, 1, 800), map[int32]int32{}, map[int32]int32{}
		for _, key := range keys {
			want[key]++
		}
		slots, counts := zeroed[int32](r, capacity), zeroed[int32](r, capacity)
		r.launch(hip.Over(len(keys), 256), slots, counts, uint32(capacity), put(r, keys), len(keys))
		counted := download(r.T, counts)
		for slot, key := range download(r.T, slots) {
			if key != 0 {
				got[key] = counted[slot]
			}
		}
		require.Equal(r, want, got)
	},
}

func checkBlockSort(r kernelRig, keys []int32, threads int, args ...any) {
	values := put(r, keys)
	r.launch(blocksOf(len(keys)/threads, threads, threads*4), append([]any{values}, args...)...)
	for block := range slices.Chunk(keys, threads) {
		slices.Sort(block)
	}
	require.Equal(r, keys, download(r.T, values))
}
