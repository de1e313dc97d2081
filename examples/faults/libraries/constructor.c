// Crashes while it is being loaded.
static int* volatile settings;

__attribute__((constructor)) static void set_up(void) { *settings = 1; }

int lazyLoad(void) { return 1; }
