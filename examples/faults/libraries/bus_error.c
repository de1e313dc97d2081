// Reads a mapping of a file beyond the file's end.
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

int lazyLoad(void) {
  char name[4096];
  snprintf(name, sizeof name, "%s/emptyXXXXXX", getenv("TMPDIR"));
  volatile char* data = mmap(NULL, 4096, PROT_READ, MAP_SHARED, mkstemp(name), 0);
  return data[0];
}
