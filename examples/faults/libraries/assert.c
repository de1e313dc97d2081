// Fails an assertion.
#include <assert.h>

int average(int sum, int count) {
  assert(count > 0);
  return sum / count;
}

int lazyLoad(void) { return average(10, 0); }
