#include "scan.h"

#include <numeric>

std::vector<int> scan(std::vector<int> values) {
  std::partial_sum(values.begin(), values.end(), values.begin());
  return values;
}
