template <class Value> __global__ void store(Value* out, VALUE_TYPE value) { *out = value; }

extern "C" int lazyLoad() {
  int *out, got = 0;
  if (hipError_t error = hipMalloc(&out, sizeof got)) return -error;
  store<<<1, 1>>>(out, VALUE);
  (void)hipMemcpy(&got, out, sizeof got, hipMemcpyDeviceToHost);
  store<<<1, 1>>>(out, 0);  // still queued when the library is closed
  return got;
}
