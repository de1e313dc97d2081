// Prints the sum of the numbers from 1 to its argument.
#include <cstdio>
#include <cstdlib>
#include <numeric>

#include "scan.h"

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  std::vector<int> values(std::atoi(argv[1]));
  std::iota(values.begin(), values.end(), 1);
  std::printf("%d\n", total(values));
}
