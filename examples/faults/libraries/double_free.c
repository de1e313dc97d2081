// Frees one block twice.
#include <stdlib.h>

int lazyLoad(void) {
  void* volatile block = malloc(32);
  free(block);
  free(block);
  return 1;
}
