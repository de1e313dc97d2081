// Frees a buffer on one stream while a kernel on another has yet to use it. No event orders the two.
__global__ void store(int* value) { *value = 1; }

extern "C" int freeTooSoon() {
  hipStream_t working, freeing;
  int* value;
  if (hipStreamCreate(&working) || hipStreamCreate(&freeing) || hipMalloc(&value, sizeof *value)) return 1;
  store<<<1, 1, 0, working>>>(value);
  return hipFreeAsync(value, freeing) || hipStreamSynchronize(freeing) || hipDeviceSynchronize();
}
