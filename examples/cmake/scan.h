#pragma once
#include <vector>

// Returns the running totals of values.
std::vector<int> scan(std::vector<int> values);

// Planted bug: it crashes if there are no values.
inline int total(const std::vector<int>& values) { return scan(values).back(); }
