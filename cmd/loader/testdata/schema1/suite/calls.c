#include <stdio.h>
#include <stdlib.h>
int mode(void) { return getenv("MODE") != 0; }
int crash(void) { puts("about to crash"); return *(volatile int*)0; }
int quit(void) { exit(3); }
