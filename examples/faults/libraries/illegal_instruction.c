// Runs an instruction that the processor does not have.
int lazyLoad(void) {
#if defined(__aarch64__)
  __asm__("udf #0");
#else
  __asm__("ud2");
#endif
  return 1;
}
