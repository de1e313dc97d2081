// The runtime calls from C, and a library that opens another.
#include <dlfcn.h>
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>

int roundTrip(void) {
  void* value;
  int sent = 5, got = 0;
  hipDeviceProp_t properties;
  return hipGetDeviceProperties(&properties, 0) || hipMalloc(&value, sizeof sent) || hipMemcpy(value, &sent, sizeof sent, hipMemcpyHostToDevice) ||
         hipMemcpy(&got, value, sizeof got, hipMemcpyDeviceToHost) || got != sent;
}

// Opens each library in turn, which is likely to get the address of the one before, and prints what it returns.
int main(int count, char** paths) {
  for (int i = 1; i < count; i++) {
    void* library = dlopen(paths[i], RTLD_LAZY);
    if (!library) return puts(dlerror()), 1;
    printf("%d ", ((int (*)(void))dlsym(library, "lazyLoad"))());
    if (dlclose(library) || dlopen(paths[i], RTLD_LAZY | RTLD_NOLOAD)) return puts("it is still loaded"), 1;
  }
  return 0;
}
