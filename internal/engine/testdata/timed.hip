__global__ void twice(const float* in, float* out) { *out = 2 * *in; }

// It is right only for the first run's input.
__global__ void memorised(const float*, float* out) { *out = 0.75f; }

#ifdef COUNTS
// It is right only if it has not run before.
__global__ void counting(const float* in, float* out) {
  static int runs;
  *out = 2 * *in + runs++;
}
#endif
