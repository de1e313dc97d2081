// Mistakes in code that allocates memory and launches kernels itself. Each function returns 0.
#include <vector>

__global__ void store(int* values, int index) { values[index] = 1; }

static int storeAndWait(int* values, int index) {
  store<<<1, 1>>>(values, index);
  (void)hipDeviceSynchronize();
  return 0;
}

extern "C" int overrun() {
  int* values;
  return hipMalloc(&values, 40) || storeAndWait(values, 10);
}

extern "C" int useAfterFree() {
  int* values;
  return hipMalloc(&values, 40) || hipFree(values) || storeAndWait(values, 3);
}

extern "C" int hostPointer() {
  std::vector<int> values(10);
  return storeAndWait(values.data(), 3);
}

// Neither of these decides the verdict. Each gets a note.
extern "C" int leakAndFailedCall() {
  int *values, host[11];
  (void)hipMalloc(&values, 40);
  (void)hipMemcpy(host, values, sizeof host, hipMemcpyDeviceToHost);
  return 0;
}
