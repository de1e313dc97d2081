#pragma once
#include <hipcub/config.hpp>

#ifdef __CUDACC_RTC__  // CUB's own header would bring host code
#include <cub/block/block_discontinuity.cuh>
#include <cub/block/block_exchange.cuh>
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>
#else
#include <cub/cub.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/discard_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#if CUB_VERSION >= 300000
namespace hipcub {
template <class Value, class = ptrdiff_t> using CountingInputIterator = thrust::counting_iterator<Value>;
template <class = ptrdiff_t> using DiscardOutputIterator = thrust::discard_iterator<>;
template <class Value, class Function, class Input, class = ptrdiff_t>
using TransformInputIterator = thrust::transform_iterator<Function, Input, Value, Value>;
}  // namespace hipcub
#endif
#endif
