#include <math.h>

int plain_c(void) {
  volatile double class = 1764;
  return sqrt(class);
}
