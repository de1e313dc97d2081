#include <hipcub/config.hpp>

#include <cub/block/block_merge_sort.cuh>
