// Fails, because the sandbox keeps it from writing to the working folder.
#include <stdio.h>

int lazyLoad(void) {
  FILE* log = fopen("forbidden_write.log", "w");
  return log && fclose(log) == 0 && remove("forbidden_write.log") == 0;
}
