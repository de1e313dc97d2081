#include <hipcub/config.hpp>

#include <cub/device/device_reduce.cuh>
